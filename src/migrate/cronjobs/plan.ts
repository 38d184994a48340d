import { errands } from "../../api/errand/resources.js";
import type { Client } from "../../kube/client/client.js";
import { ApiError, hasStatus, messageOf } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import { invalid, ok, type Result } from "../../model/result.js";
import { MINUTE, SECOND } from "../../model/time.js";
import type { Danger } from "../takeover/handover/handover.js";
import { unservedAmong } from "../takeover/operators.js";
import { titleOf } from "../takeover/resources.js";
import type { PlanStep } from "../takeover/steps.js";
import { dangersBack, dangersOver, obstacleTo } from "./dangers.js";
import { driftOf, successorOf } from "./errand.js";
import { type Move, movesBack, movesOver } from "./moves.js";
import { describe, perform } from "./perform.js";
import { type CronJobSelection, declaredSuspend, readPairs } from "./read.js";
import { type CronJobPair, whyStalled } from "./state.js";

const STEP_WITHIN_MS = MINUTE;
const ACCEPTED_WITHIN_MS = 20 * SECOND;

/** `over` gives the schedules to Errands, and `back` returns them to their CronJobs. */
type Direction = "over" | "back";

export interface CronJobPlan {
  /** How each Errand differs, or will differ, from its CronJob. */
  readonly differences: readonly { readonly from: string; readonly notes: readonly string[] }[];
  readonly dangers: readonly Danger[];
  /** One CronJob after another, so that an interruption leaves at most one schedule with neither side. */
  readonly steps: readonly PlanStep[];
}

/** Only reads, and asks for dry runs. */
export async function planCronJobs(
  client: Client,
  selection: CronJobSelection,
  direction: Direction,
): Promise<CronJobPlan> {
  const differences: CronJobPlan["differences"][number][] = [];
  const dangers: Danger[] = [];
  const steps: PlanStep[] = [];
  const pairs = await readPairs(client, selection);
  const unserved = await unservedAmong(client, new Set(pairs.map(({ cronJob }) => cronJob.metadata.namespace ?? "")));
  for (const pair of pairs) {
    const from = titleOf(pair.cronJob);
    const moves = movesOf(pair, direction);
    const notes = direction === "back" ? ok([]) : await dryRun(client, pair, moves, unserved);
    if (notes.kind === "invalid") {
      dangers.push({
        message: `${from} cannot be moved, and --force passes over it: ${notes.why.message}`,
        blocks: true,
      });
      continue;
    }
    differences.push({ from, notes: notes.value });
    if (moves.length > 0)
      dangers.push(
        ...(direction === "back"
          ? dangersBack(pair)
          : dangersOver(pair, await declaredSuspend(client, pair.cronJob.metadata))),
      );
    for (const [position, move] of moves.entries()) {
      const later = moves.slice(position + 1);
      steps.push({ description: describe(pair, move), perform: () => advance(client, pair, later, direction) });
    }
  }
  return { differences, dangers, steps };
}

function movesOf(pair: CronJobPair, direction: Direction): Move[] {
  return (direction === "back" ? movesBack : movesOver)(pair, Date.now());
}

/** Finds out before the CronJob is stopped whether its Errand can be made. Gives notes on how the two will differ. */
async function dryRun(
  client: Client,
  pair: CronJobPair,
  moves: readonly Move[],
  unserved: ReadonlySet<string>,
): Promise<Result<readonly string[]>> {
  const obstacle = obstacleTo(pair);
  if (obstacle) return invalid("CannotMove", obstacle);
  const { namespace = "" } = pair.cronJob.metadata;
  if (moves.length > 0 && unserved.has(namespace)) return invalid("CannotMove", notServed(namespace));
  const start = moves.find((move) => move.kind === "startErrand");
  if (!start) return driftOf(pair);
  const successor = successorOf(pair.cronJob, start);
  if (successor.kind === "invalid") return successor;
  try {
    await client.create<KubeObject>(errands, successor.value.errand, { dryRun: true, strict: true });
  } catch (error) {
    if (!(error instanceof ApiError) || error.status >= 500) throw error;
    if (error.status !== 409) return invalid("CannotMove", error.message);
  }
  return ok(successor.value.notes);
}

/**
 * Makes moves until the next one is among those planned for `later`. Each is decided from a fresh read, because both
 * controllers go on working, and a slot may have come since the plan was made.
 */
async function advance(
  client: Client,
  planned: CronJobPair,
  later: readonly Move[],
  direction: Direction,
): Promise<void> {
  const began = performance.now();
  for (;;) {
    const [pair = planned] = await readPairs(client, selectionOf(planned));
    const [move] = movesOf(pair, direction);
    if (!move || later.some(({ kind }) => kind === move.kind)) return;
    const refusal = move.kind === "awaitAcceptance" && refusalOf(pair, performance.now() - began);
    if (refusal) {
      for (const step of (await planCronJobs(client, selectionOf(pair), "back")).steps) await step.perform();
      throw new Error(`${titleOf(pair.cronJob)} keeps its schedule: ${refusal}`);
    }
    try {
      const obstacle = direction === "back" ? undefined : obstacleTo(pair);
      if (obstacle) throw new Error(obstacle);
      if (performance.now() > began + STEP_WITHIN_MS)
        throw new Error("it is not done after a minute. Check that the operator runs and serves the namespace");
      await perform(client, pair, move);
    } catch (error) {
      if (hasStatus(error, 404, 409)) continue;
      throw new Error(`${describe(pair, move)}: ${messageOf(error)}. Its slots may wait until you run this again`, {
        cause: error,
      });
    }
  }
}

/** Why to give up waiting for an operator to accept the Errand. */
function refusalOf({ cronJob, errand }: CronJobPair, waitedMs: number): string | undefined {
  const isLate = waitedMs > ACCEPTED_WITHIN_MS;
  return (errand && whyStalled(errand)) ?? (isLate ? notServed(cronJob.metadata.namespace ?? "") : undefined);
}

function notServed(namespace: string): string {
  return `no running operator serves namespace ${namespace}. Check that errand version shows no older one, and the chart's namespaces and namespaceSelector`;
}

function selectionOf({ cronJob: { metadata } }: CronJobPair): CronJobSelection {
  return { namespace: metadata.namespace, names: [metadata.name] };
}

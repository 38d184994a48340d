import type { Danger } from "../../dialects/contract/handover.js";
import { errands } from "../../dialects/errand/api.js";
import type { Client } from "../../kube/client/client.js";
import { ApiError, hasStatus, messageOf } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import { invalid, ok, type Result } from "../../model/result.js";
import { MINUTE } from "../../model/time.js";
import { heldLeases } from "../operators.js";
import { titleOf } from "../resources.js";
import type { Step } from "../steps.js";
import { dangersBack, dangersOver, obstacleTo } from "./dangers.js";
import { type Converter, successorOf } from "./errand.js";
import { type Move, movesBack, movesOver } from "./moves.js";
import { describe, perform } from "./perform.js";
import { readPair, readPairs, type Selection } from "./read.js";
import type { Pair } from "./state.js";

const STEP_WITHIN_MS = MINUTE;

export interface Direction {
  readonly undo: boolean;
  readonly convert: Converter;
}

export interface CronJobPlan {
  /** How each Errand that will be made differs from its CronJob. */
  readonly differences: readonly { readonly from: string; readonly notes: readonly string[] }[];
  readonly dangers: readonly Danger[];
  /** One CronJob after another, so that an interruption leaves at most one schedule with neither side. */
  readonly steps: readonly Step[];
}

/** Only reads, and asks for dry runs. */
export async function planCronJobs(client: Client, selection: Selection, direction: Direction): Promise<CronJobPlan> {
  const differences: CronJobPlan["differences"][number][] = [];
  const dangers: Danger[] = [];
  const steps: Step[] = [];
  for (const pair of await readPairs(client, selection)) {
    const from = titleOf(pair.cronJob);
    const moves = movesOf(pair, direction);
    const notes = direction.undo ? ok([]) : await rehearse(client, pair, moves, direction.convert);
    if (notes.kind === "invalid") {
      dangers.push({
        message: `${from} cannot be moved, and --force passes over it: ${notes.why.message}`,
        blocks: true,
      });
      continue;
    }
    differences.push({ from, notes: notes.value });
    if (moves.length > 0) dangers.push(...(direction.undo ? dangersBack(pair) : dangersOver(pair)));
    for (const [position, move] of moves.entries()) {
      const later = moves.slice(position + 1);
      steps.push({ description: describe(pair, move), perform: () => advance(client, pair, later, direction) });
    }
  }
  return { differences, dangers: [...(steps.length > 0 ? await noOperator(client) : []), ...dangers], steps };
}

function movesOf(pair: Pair, { undo }: Direction): Move[] {
  return (undo ? movesBack : movesOver)(pair, Date.now());
}

/** Finds out before the CronJob is stopped whether its Errand can be made. Gives how that will differ. */
async function rehearse(
  client: Client,
  pair: Pair,
  moves: readonly Move[],
  convert: Converter,
): Promise<Result<readonly string[]>> {
  const obstacle = obstacleTo(pair);
  if (obstacle) return invalid("CannotMove", obstacle);
  const creation = moves.find((move) => move.kind === "createErrand");
  if (!creation) return ok([]);
  const successor = successorOf(pair.cronJob, creation, convert);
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
async function advance(client: Client, planned: Pair, later: readonly Move[], direction: Direction): Promise<void> {
  const deadline = performance.now() + STEP_WITHIN_MS;
  for (;;) {
    const pair = await readPair(client, planned.cronJob.metadata);
    const [move] = movesOf(pair, direction);
    if (!move || later.some(({ kind }) => kind === move.kind)) return;
    try {
      const obstacle = direction.undo ? undefined : obstacleTo(pair);
      if (obstacle) throw new Error(obstacle);
      if (performance.now() > deadline)
        throw new Error("it is not done after a minute. Check that the operator runs and serves the namespace");
      await perform(client, pair, move, direction.convert);
    } catch (error) {
      if (hasStatus(error, 404, 409)) continue;
      throw new Error(`${describe(pair, move)}: ${messageOf(error)}. Its slots may wait until you run this again`, {
        cause: error,
      });
    }
  }
}

/** Someone who may not read Leases is told nothing. */
async function noOperator(client: Client): Promise<Danger[]> {
  try {
    return (await heldLeases(client)).length > 0
      ? []
      : [{ message: "No operator is running, so slots wait until one is" }];
  } catch (error) {
    if (hasStatus(error, 403)) return [];
    throw error;
  }
}

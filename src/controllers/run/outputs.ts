/** Fetches a run's outputs and writes them. A failure that can pass retries the save, never the work. */

import type { Action } from "../../engine/run/decision.js";
import type { StepReplies } from "../../engine/run/kinds/index.js";
import { targetsToProbe, targetsToWrite } from "../../engine/run/outputs.js";
import { givesUpOutput } from "../../engine/run/refusals.js";
import { ApiError, hasStatus } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import type { WorkloadPlan } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { Attempt, Run } from "../../model/run.js";
import type { Save, Saved, SaveTarget } from "../../model/save.js";
import type { Signals } from "../../runtime/calls.js";
import { isDenied, isMalformed, namespaceIsTerminating } from "../../runtime/refusals.js";
import type { ReconcileContext } from "../context.js";
import { harvest } from "./harvest.js";
import { first } from "./in-flight.js";

/** Whose outputs are being stored. */
interface Saver {
  readonly object: KubeObject;
  readonly step?: string;
}

export async function saveOutputs(
  context: ReconcileContext,
  object: KubeObject,
  run: Run,
  { attempt, plan }: Extract<Action, { kind: "saveOutputs" }>,
  signals: Signals,
): Promise<StepReplies> {
  try {
    return { saved: await save(context, object, run, attempt, plan, signals) };
  } catch (error) {
    const problem = lastingRefusal(context, error, { object, step: attempt.step });
    if (problem) return { saved: { stored: [], problem } };
    if (!(error instanceof ApiError) || [404, 409].includes(error.status)) throw error;
    return { saveDelayed: { reason: "Saving", message: `Cannot store the outputs: ${error.message}. Trying again` } };
  }
}

async function save(
  context: ReconcileContext,
  object: KubeObject,
  run: Run,
  attempt: Attempt,
  plan: WorkloadPlan,
  signals: Signals,
): Promise<Saved> {
  const { dialect, reader, writer } = context;
  const succeeded = attempt.verdict === "succeeded";
  if (!succeeded && attempt.startedAt === undefined) return { stored: [] };
  const sent = await harvest(context, object, attempt, plan, signals);
  if (sent.kind === "invalid") return { stored: [], problem: sent.why };

  const saver = { object, step: attempt.step };
  const output = { ...sent.value, step: attempt.step, succeeded };
  // A target is guarded by its version, but nothing else keeps an older run's copy from becoming the newest version.
  return writer.withLock(`${object.metadata.namespace}/${run.definition ?? run.name}`, async () => {
    signals.queueSignal.throwIfAborted();
    const planned = await reader.confirm((cluster) =>
      dialect.runs.outputs?.save(object, run, run.state.work, output, cluster),
    );
    return planned
      ? writeTargets(context, saver, await probed(context, saver, planned, signals), signals)
      : { stored: [] };
  });
}

/** The save without the targets that the API server refuses in a dry run. */
async function probed(context: ReconcileContext, saver: Saver, planned: Save, signals: Signals): Promise<Save> {
  const refused = new Map<SaveTarget, Reason>();
  for (const target of targetsToProbe(planned)) {
    try {
      for (const write of target.writes) await context.writer.dryRun(write, signals);
    } catch (error) {
      refused.set(target, refusalOf(context, error, saver));
    }
  }
  const [problem = planned.problem] = refused.values();
  return { ...planned, problem, targets: planned.targets.filter((target) => !refused.has(target)) };
}

async function writeTargets(context: ReconcileContext, saver: Saver, planned: Save, signals: Signals): Promise<Saved> {
  const stored = new Set(planned.targets.filter(({ written }) => written));
  let { problem } = planned;
  for (const target of targetsToWrite(planned)) {
    if (!targetsToWrite({ targets: [target], problem }).includes(target)) continue;
    try {
      // The first write is the target's own, and the rest are its versions.
      for (const write of target.writes) await context.writer.perform(write, signals).then(() => stored.add(target));
      stored.add(target);
    } catch (error) {
      const refusal = refusalOf(context, error, saver);
      problem ??= refusal;
    }
  }
  const outputs = planned.targets.filter((target) => stored.has(target)).map(({ output }) => output);
  return { stored: outputs, superseded: planned.superseded, warnings: planned.warnings, problem };
}

/** Throws `error` again unless it is a refusal that lasts. */
function refusalOf(context: ReconcileContext, error: unknown, saver: Saver): Reason {
  const why = lastingRefusal(context, error, saver);
  if (!why) throw error;
  return why;
}

/** The client has reworded the refusal, so its message names the output and quotes no value. */
function lastingRefusal({ inFlight, clock }: ReconcileContext, error: unknown, saver: Saver): Reason | undefined {
  if (!(error instanceof ApiError)) return undefined;
  const [message, now] = [`Cannot store the outputs: ${error.message}`, clock.now()];
  if (!isMalformed(error) && !isDenied(error)) return undefined;
  const since = first(inFlight.deniedSince, `outputs of ${saver.step ?? ""}`, now);
  const isDeleted = namespaceIsTerminating(error) || saver.object.metadata.deletionTimestamp !== undefined;
  const isLasting = givesUpOutput(
    { message, isMalformed: isMalformed(error), since },
    { isForbidden: hasStatus(error, 403), isDeleted, now },
  );
  return isLasting ? { reason: "OutputRefused", message } : undefined;
}

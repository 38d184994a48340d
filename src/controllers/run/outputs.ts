/** Fetches a run's outputs and writes them. A failure that can pass retries the save, never the work. */
import { BY_OWNER } from "../../dialects/contract/cluster-reader.js";
import { newestFirst } from "../../engine/observe/job.js";
import { observePod } from "../../engine/observe/pod.js";
import type { Action, Replies } from "../../engine/run/decision.js";
import { targetsToProbe, targetsToWrite } from "../../engine/run/outputs.js";
import { PATIENCE_MS } from "../../engine/run/patience.js";
import { ApiError, hasStatus } from "../../kube/errors.js";
import { type KubeObject, type Pod, pods } from "../../kube/objects.js";
import type { Plan } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { Attempt, Run } from "../../model/run.js";
import type { Save, Saved, SaveTarget } from "../../model/save.js";
import type { ReconcileContext } from "../../runtime/context.js";
import type { Signals } from "../../runtime/operations.js";
import { isDenied, isMalformed, namespaceIsTerminating } from "../../runtime/refusals.js";

export async function saveOutputs(
  context: ReconcileContext,
  object: KubeObject,
  run: Run,
  { attempt, plan }: Extract<Action, { kind: "saveOutputs" }>,
  signals: Signals,
): Promise<Replies> {
  try {
    return { saved: await save(context, object, run, attempt, plan, signals) };
  } catch (error) {
    const problem = lastingRefusal(context, error, object);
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
  plan: Plan,
  signals: Signals,
): Promise<Saved> {
  const { dialect, reader, harvester, saveLocks, id } = context;
  const succeeded = attempt.verdict === "succeeded";
  if (!succeeded && attempt.startedAt === undefined) return { stored: [] };
  const pod = await podOf(context, object, attempt, plan);
  if (!pod) {
    const message = `The pod of ${attempt.name} was removed before its output was read`;
    return { stored: [], problem: { reason: "OutputLost", message } };
  }
  signals.queueSignal.throwIfAborted();
  const collected = await harvester.open(id, pod, observePod(pod, plan.taskContainers).endedAt);
  if (collected.kind === "invalid") return { stored: [], problem: collected.why };

  const harvest = { pod, collected: collected.value, succeeded };
  // A target is guarded by its version, but nothing else keeps an older run's copy from becoming the newest version.
  return saveLocks.withLock(`${object.metadata.namespace}/${run.definition ?? run.name}`, async () => {
    signals.queueSignal.throwIfAborted();
    const planned = await reader.confirm((cluster) =>
      dialect.runs.outputs?.save(object, run, run.state.work, harvest, cluster),
    );
    return planned
      ? writeTargets(context, object, await probed(context, object, planned, signals), signals)
      : { stored: [] };
  });
}

/** The save without the targets that the API server refuses in a dry run. */
async function probed(context: ReconcileContext, object: KubeObject, planned: Save, signals: Signals): Promise<Save> {
  const refused = new Map<SaveTarget, Reason>();
  for (const target of targetsToProbe(planned)) {
    try {
      for (const write of target.writes) await context.writer.dryRun(write, signals);
    } catch (error) {
      refused.set(target, refusalOf(context, error, object));
    }
  }
  const [problem = planned.problem] = refused.values();
  return { ...planned, problem, targets: planned.targets.filter((target) => !refused.has(target)) };
}

async function writeTargets(
  context: ReconcileContext,
  object: KubeObject,
  planned: Save,
  signals: Signals,
): Promise<Saved> {
  const stored = new Set(planned.targets.filter(({ written }) => written));
  let { problem } = planned;
  for (const target of targetsToWrite(planned)) {
    if (!targetsToWrite({ targets: [target], problem }).includes(target)) continue;
    try {
      // The first write is the target's own, and the rest are its versions.
      for (const write of target.writes) await context.writer.perform(write, signals).then(() => stored.add(target));
      stored.add(target);
    } catch (error) {
      const refusal = refusalOf(context, error, object);
      problem ??= refusal;
    }
  }
  const outputs = planned.targets.filter((target) => stored.has(target)).map(({ output }) => output);
  return { stored: outputs, superseded: planned.superseded, problem };
}

/** Throws `error` again unless it is a refusal that lasts. */
function refusalOf(context: ReconcileContext, error: unknown, run: KubeObject): Reason {
  const why = lastingRefusal(context, error, run);
  if (!why) throw error;
  return why;
}

/** The client has reworded the refusal, so its message names the output and quotes no value. */
function lastingRefusal(context: ReconcileContext, error: unknown, run: KubeObject): Reason | undefined {
  if (!(error instanceof ApiError)) return undefined;
  const why = { reason: "OutputRefused", message: `Cannot store the outputs: ${error.message}` };
  return isMalformed(error) || (isDenied(error) && isOutOfPatience(context, error, run)) ? why : undefined;
}

function isOutOfPatience({ tries, clock, id }: ReconcileContext, denial: ApiError, { metadata }: KubeObject): boolean {
  // Deleting the run is the quick way out of a save that will never be allowed.
  if (namespaceIsTerminating(denial) || metadata.deletionTimestamp) return true;
  const now = clock.now();
  const patienceMs = hasStatus(denial, 403) ? PATIENCE_MS.forbiddenOutput : PATIENCE_MS.rejectedOutput;
  return now >= tries.denied(id, "outputs", now) + patienceMs;
}

async function podOf(
  { cache }: ReconcileContext,
  object: KubeObject,
  { name, uid = "" }: Attempt,
  plan: Plan,
): Promise<Pod | undefined> {
  if (plan.workload === "Job") {
    const tries = newestFirst(cache.list(pods, BY_OWNER, uid));
    return tries.find((pod) => observePod(pod, plan.taskContainers).verdict === "succeeded") ?? tries[0];
  }
  const at = { namespace: object.metadata.namespace, name };
  const pod = cache.get(pods, at) ?? (await cache.read(pods, at));
  return pod?.metadata.uid === uid ? pod : undefined;
}

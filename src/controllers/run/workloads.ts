/** Creates and stops the pods and Jobs of a run. */

import type { SealedSecret } from "../../dialects/contract/runs.js";
import type { Action } from "../../engine/run/decision.js";
import type { StepReplies } from "../../engine/run/kinds/index.js";
import type { Call, Stop } from "../../engine/run/kinds/step.js";
import type { CreateRefusal } from "../../engine/run/progress.js";
import { otherStop } from "../../engine/run/stopping.js";
import { isWorkloadOf, resourceOf, type Workload } from "../../engine/run/workload.js";
import { hasStatus, Unanswered } from "../../kube/errors.js";
import { controlledBy, type KubeObject, type Manifest } from "../../kube/objects.js";
import { sizeOf } from "../../kube/queue/byte-budget.js";
import { TASK_ENDED_ANNOTATION } from "../../model/collector.js";
import { warning } from "../../model/event.js";
import { FINALIZER, GATES_ANNOTATION } from "../../model/marks.js";
import { lentGateOf, type WorkloadPlan } from "../../model/plan.js";
import { policyOfGate } from "../../model/policy.js";
import { relayed } from "../../model/reasons.js";
import type { Result } from "../../model/result.js";
import type { Attempt, Run } from "../../model/run.js";
import { parameterUnreadable } from "../../model/sealed-parameter.js";
import { formatTime } from "../../model/time.js";
import type { Creation, Write } from "../../model/write.js";
import type { Signals } from "../../runtime/calls.js";
import { settleAll } from "../../runtime/calls.js";
import { nameTaken, refusalOf } from "../../runtime/refusals.js";
import { withTraceparent } from "../../telemetry/traceparent.js";
import type { ReconcileContext } from "../context.js";
import { writeBeforeWorkload } from "./before-workload.js";
import { makeCopies } from "./input-copies.js";

/** As many as the client sends at once for one namespace. */
const CREATES_AT_ONCE = 12;
/** A stop that has no answer after this long is taken to hang in admission, if there is another way. */
const STOP_TIMEOUT_MS = 5000;

interface Launch {
  readonly object: KubeObject;
  readonly run: Run;
  readonly plan: WorkloadPlan;
  readonly signals: Signals;
  /** The supporting writes so far, by kind and name. Attempts share them. */
  readonly supplied: Map<string, Promise<CreateRefusal | undefined>>;
  copied?: Promise<CreateRefusal | undefined>;
}

/**
 * Renders each workload only when its turn has come. Undefined if every one was made and is in the cache, where its news
 * will wake the run.
 */
export async function createWorkloads(
  context: ReconcileContext,
  object: KubeObject,
  run: Run,
  { attempts, plan }: Call<"createWorkloads", WorkloadPlan>,
  signals: Signals,
): Promise<StepReplies | undefined> {
  const { cache, inFlight, writer, clock } = context;
  const { namespace } = object.metadata;
  const { runs } = context.dialect;
  const why = await context.reader.ask((cluster) =>
    runs.whyStepRefused?.(object, run, run.state.work, attempts[0]?.step, cluster),
  );
  if (why) return { createsRefused: new Map(attempts.map(({ name }) => [name, { ...why, final: true }])) };
  const launch = { object, run, plan, signals, supplied: new Map() };
  const claim = { lane: namespace, signal: signals.queueSignal };
  const bytes = sizeOf(run.state.work);
  const refused = new Map<string, CreateRefusal>();
  // Those that have been refused go last, or they could keep the rest from ever being tried.
  const unsent = attempts.toSorted((a, b) => Number(a.why !== undefined) - Number(b.why !== undefined)).reverse();
  const create = (attempt: Attempt): ReturnType<typeof createWorkload> =>
    writer.manifests.run(claim, bytes, () => createWorkload(context, launch, attempt));
  const sendInTurn = async (): Promise<void> => {
    for (let attempt = unsent.pop(); attempt; attempt = unsent.pop()) {
      const { name } = attempt;
      try {
        const result = await create(attempt);
        if (typeof result === "string") inFlight.expected.set(name, { uid: result, at: clock.now() });
        else refused.set(name, result);
        // Each of the rest might take as long to fail, and the run would not say why until then.
        if (typeof result !== "string" && result.outage) unsent.length = 0;
      } catch (error) {
        unsent.length = 0;
        if (!signals.queueSignal.aborted) throw error;
      }
    }
  };
  await settleAll(Array.from({ length: Math.min(CREATES_AT_ONCE, attempts.length) }, sendInTurn));
  const watched = attempts.every(({ name }) => cache.get(resourceOf(plan.kind), { namespace, name }));
  return watched && refused.size === 0 ? undefined : { createsRefused: refused };
}

/** The workload's UID, or why there is none. An `outage` is no verdict on this workload, as when a webhook is down. */
async function createWorkload(
  context: ReconcileContext,
  launch: Launch,
  attempt: Attempt,
): Promise<string | (CreateRefusal & { readonly outage?: boolean })> {
  const { dialect, reader, writer, observer } = context;
  const { object, run, plan, signals } = launch;
  signals.queueSignal.throwIfAborted();
  const {
    workload,
    support = [],
    sealed,
  } = await reader.ask((cluster) => dialect.runs.attempt(object, run, run.state.work, attempt, cluster));
  const secret = sealed && (await opened(context, sealed));
  if (secret?.kind === "invalid") return { ...secret.why, final: true };
  launch.copied ??= makeCopies(context, object, run, signals, attempt.step);
  const uncopied = await launch.copied;
  if (uncopied) return uncopied;
  let { resource } = workload;
  try {
    for (const each of secret ? [...support, secret.value] : support) {
      resource = each.resource;
      const refusal = await supply(context, launch, each);
      if (refusal) return refusal;
    }
    resource = workload.resource;
    const parent = observer.traceparent(dialect, object, run, attempt);
    const manifest = parent ? withTraceparent(workload.manifest, plan.taskContainers, parent) : workload.manifest;
    const options = { ...signals, strict: plan.strict };
    const owned = ownedBy(object, run, attempt, manifest);
    await writeBeforeWorkload(context, object, run, { ...workload, manifest: owned }, options);
    const made = await writer.ensure(resource, owned, options);
    return isWorkloadOf(attempt, object, made.object) ? made.object.metadata.uid : nameTaken(made.object);
  } catch (error) {
    return { ...refusalOf(resource, error), outage: hasStatus(error, 500) };
  }
}

async function opened({ keys }: ReconcileContext, sealed: SealedSecret): Promise<Result<Creation>> {
  const values: [string, string][] = [];
  for (const [name, { envelope, binding }] of Object.entries(sealed.values)) {
    const value = await keys.openParameter(envelope, binding);
    if (value === undefined) return { kind: "invalid", why: parameterUnreadable(name) };
    values.push([name, value]);
  }
  return sealed.secretOf(Object.fromEntries(values));
}

function supply({ writer }: ReconcileContext, launch: Launch, write: Write): Promise<CreateRefusal | undefined> {
  const { kind } = write.resource;
  const subject = `${kind} ${(write.kind === "create" ? write.manifest.metadata : write.at).name}`;
  const send = async (): Promise<CreateRefusal | undefined> => {
    try {
      if (write.kind === "create") await writer.ensure(write.resource, write.manifest, launch.signals);
      else await writer.perform(write, launch.signals);
      return undefined;
    } catch (error) {
      if (write.kind === "create" || !hasStatus(error, 404)) throw error;
      return {
        reason: relayed(`${kind}Deleted`),
        message: `${subject}, which the run needs, no longer exists`,
        final: true,
      };
    }
  };
  const sent = launch.supplied.get(subject) ?? send();
  launch.supplied.set(subject, sent);
  return sent;
}

/** A child's pod keeps a lock that was lent to it, even if its parent is removed by force. */
function withLentLock(key: string): string[] {
  const lent = lentGateOf(key);
  return lent !== key && policyOfGate(lent) === undefined ? [key, lent] : [key];
}

function ownedBy(object: KubeObject, run: Run, { name }: Attempt, manifest: Manifest): Manifest {
  const { annotations, finalizers = [] } = manifest.metadata;
  const gates = run.state.start?.gates.flatMap(withLentLock).join(",");
  const metadata = {
    ...manifest.metadata,
    name,
    namespace: object.metadata.namespace,
    annotations: gates ? { ...annotations, [GATES_ANNOTATION]: gates } : annotations,
    finalizers: [...new Set([...finalizers, FINALIZER])],
    ownerReferences: [controlledBy(object)],
  };
  return { ...manifest, metadata };
}

/** Falls back on the other way to stop a workload if the API server refuses the usual one. */
export async function stopWorkload(
  context: ReconcileContext,
  run: KubeObject,
  { workload, stop }: Extract<Action, { kind: "stopWorkload" }>,
): Promise<void> {
  const other = otherStop(stop, workload);
  try {
    await send(context, stop, workload, other && STOP_TIMEOUT_MS);
  } catch (error) {
    // An admission webhook chooses its own status, and one that is down gives 500.
    if (!other || !(error instanceof Unanswered || hasStatus(error, 400, 403, 422, 500))) throw error;
    const way = other.kind === "deadline" ? "Setting a deadline on" : "Deleting";
    const subject = `${workload.kind} ${workload.metadata.name}`;
    const message = `${way} ${subject}, since the usual way to stop it was refused: ${error.message}`;
    context.recorder.record(run, [warning("StopRefused", message)]);
    await send(context, other, workload);
  }
}

async function send({ writer }: ReconcileContext, stop: Stop, workload: Workload, timeoutMs?: number): Promise<void> {
  const resource = resourceOf(workload);
  const { metadata } = workload;
  const { uid } = metadata;
  switch (stop.kind) {
    case "tellCollector": {
      const annotations = { [TASK_ENDED_ANNOTATION]: formatTime(stop.at) };
      await writer.patch(resource, metadata, { metadata: { uid, annotations } }, { timeoutMs });
      break;
    }
    case "deadline":
      await writer.patch(resource, metadata, { metadata: { uid }, spec: { activeDeadlineSeconds: 1 } }, { timeoutMs });
      break;
    case "delete":
      await writer.delete(resource, metadata, { uid, timeoutMs });
      break;
    case "force":
      await writer.delete(resource, metadata, { uid, gracePeriodSeconds: 0 });
      break;
    case "deleteWithPods":
      await writer.delete(resource, metadata, { uid, propagation: "Foreground", timeoutMs });
  }
}

/** `spec.approval`: what a run needs, and what exactly is approved. */

import type { ErrandWork, Task } from "../../../api/errand/frozen-work.js";
import { MAX_APPROVALS, MAX_SOURCE_BYTES } from "../../../api/errand/limits.js";
import { type Errand, type ErrandRun, errandRuns } from "../../../api/errand/resources.js";
import type { ErrandSpec, ScriptSpec } from "../../../api/errand/spec.js";
import type { Approvals } from "../../../dialects/contract/runs.js";
import { configMaps } from "../../../kube/objects.js";
import type { ApprovalDemand, ApprovedInput, Proposal } from "../../../model/approval.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import type { Freeze, Frozen } from "../../../model/freeze.js";
import { canonicalJson, own } from "../../../model/json.js";
import { because, fieldError, invalid, ok, type Reason } from "../../../model/result.js";
import type { Run } from "../../../model/run.js";
import { create } from "../../../model/write.js";
import { calleesOf, lookupIn, unpinnedScript } from "../children/calls.js";
import { termsOf } from "../plan.js";
import { taskNamed, tasksOf } from "../tasks.js";
import { valuesFor } from "../variables/step-values.js";
import { approvedInputsOf, calleeDigest, readsOfRun, readsOfStep } from "./inputs.js";

export const errandApprovals: Approvals<ErrandRun, ErrandWork> = {
  forgery(namespace) {
    const { apiVersion, kind } = errandRuns;
    const spec = { errand: "forged", cancel: false, approvals: [{ by: "nobody", digest: "none" }] };
    return create(errandRuns, { apiVersion, kind, metadata: { namespace, generateName: "errand-dry-run-" }, spec });
  },
  isOurRefusal: (message) =>
    /ValidatingAdmissionPolicy '[^']*\.errand\.dev' .*a new run may carry no approvals/.test(message),
  ofStep(object, run, step, cluster) {
    const { approvals = [], rejectedBy } = object.spec;
    const entries = approvals.filter((entry) => entry.step === step);
    return { entries, entriesInAll: approvals.length, rejectedBy, proposal: stepProposal(object, run, step, cluster) };
  },
};

/** The step's frozen work, with all that the steps before it have handed to it. */
function stepProposal(
  object: ErrandRun,
  run: Run<ErrandWork>,
  step: string | undefined,
  cluster: ClusterReader,
): Proposal {
  const { work } = run.state;
  if (!work) throw new Error(`run ${run.name} has a step and no work`);
  const { namespace, uid } = object.metadata;
  const task = taskNamed(work, step);
  const inputs = approvedInputsOf(readsOfStep(run, work, task, lookupIn(cluster, namespace)), namespace, cluster);
  const calls = callsBy([task], namespace, cluster);
  const covered = [uid, task, valuesFor(object, run.state, work, task), contentOf(inputs), digestsOf(calls)];
  return { digest: cluster.digest(canonicalJson(covered)), inputs, calls };
}

function callsBy(tasks: readonly Task[], namespace: string, cluster: ClusterReader): Proposal["calls"] {
  const calls = calleesOf(tasks, lookupIn(cluster, namespace)).map(
    (callee) =>
      [
        callee.metadata.name,
        { digest: calleeDigest(callee, cluster), generation: callee.metadata.generation ?? 0 },
      ] as const,
  );
  return calls.length > 0 ? Object.fromEntries(calls) : undefined;
}

function digestsOf(calls: Proposal["calls"]): string[] | undefined {
  return calls && Object.values(calls).map(({ digest }) => digest);
}

export function demandOf({ spec }: ErrandRun, run: Run, errand: Errand | undefined): ApprovalDemand | undefined {
  const { approval } = errand?.spec ?? {};
  if (!approval || run.state.start) return undefined;
  const { count, expiresAfterMs } = termsOf(approval);
  const expiresAt = Math.max(run.createdAt, run.startAfter ?? 0) + expiresAfterMs;
  return {
    count,
    expiresAt,
    entries: spec.approvals?.filter(({ step }) => step === undefined) ?? [],
    rejectedBy: spec.rejectedBy,
  };
}

export function approvalProblem(spec: ErrandSpec): Reason | undefined {
  const approvals = [spec, ...(spec.steps ?? [])].reduce(
    (sum, { approval }) => sum + (approval ? termsOf(approval).count : 0),
    0,
  );
  const error = fieldError(
    "spec.steps",
    `a run would need ${approvals} approvals; the limit is ${MAX_APPROVALS}. Ask for fewer`,
  );
  if (approvals > MAX_APPROVALS) return because("InvalidSteps", error);
  return unpinnedScript(tasksOf(spec).filter((task) => spec.approval ?? task.approval));
}

/** Adds the digest to approve. A script in a ConfigMap is frozen too, or it could be swapped before the pod reads it. */
export function proposed(
  { metadata, spec, status }: ErrandRun,
  errand: Errand,
  frozen: Frozen<ErrandWork>,
  cluster: ClusterReader,
): Freeze<Frozen<ErrandWork>> {
  let unfit: string | undefined;
  const pinned = <T extends { readonly script?: ScriptSpec }>(task: T): T => {
    if (!task.script?.configMap) return task;
    const { name, key } = task.script.configMap;
    const source = own(cluster.get(configMaps, { namespace: metadata.namespace, name })?.data, key);
    if (source === undefined || Buffer.byteLength(source) > MAX_SOURCE_BYTES) unfit = `key ${key} of ConfigMap ${name}`;
    return { ...task, script: { ...task.script, configMap: undefined, source } };
  };
  const work = { ...pinned(frozen.work), steps: frozen.work.steps?.map(pinned) };
  if (unfit)
    return invalid("InvalidTemplate", `With approval, ${unfit} must be text of at most ${MAX_SOURCE_BYTES / 1024} KiB`);
  const { parameters, sealedParameters, resume, redo, scheduledTime, overrideFreeze } = spec;
  const request = { parameters, sealedParameters, resume, redo, scheduledTime, overrideFreeze };
  const calls = callsBy(tasksOf(errand.spec), metadata.namespace, cluster);
  const ofWork = cluster.digest(canonicalJson([metadata.uid, request, { ...hashed(work), calls: digestsOf(calls) }]));
  const reads = readsOfRun(frozen.work, frozen.headStart?.steps, lookupIn(cluster, metadata.namespace));
  const inputs = approvedInputsOf(reads, metadata.namespace, cluster);
  // Release 1 stored no inputs. Its digest, and so its approvals, stand for them as they are first seen.
  const stored = status?.approval;
  const stands = stored?.digest === ofWork && (!stored.inputs || contentOf(stored.inputs) === contentOf(inputs));
  const digest = stands || inputs.length === 0 ? ofWork : cluster.digest(ofWork + contentOf(inputs));
  return ok({
    ...frozen,
    work,
    proposal: { digest, generation: errand.metadata.generation ?? 0, inputs, calls, redone: work.resumed?.redone },
  });
}

/** A field that release 1 lacked joins only where it changes what runs, or an upgrade would void approvals. */
function hashed({ resumed, ...work }: ErrandWork): object {
  const { claim, scheduledTime, redone, children } = resumed ?? {};
  const taken = resumed && { claim, scheduledTime, children, redone: redone?.length ? redone : undefined };
  return { ...work, precededBy: undefined, resumed: taken };
}

function contentOf(inputs: readonly ApprovedInput[]): string {
  return canonicalJson(
    inputs.map(({ kind, name, digest, writers }) => [kind, name, digest, kind === "Secret" && writers]),
  );
}

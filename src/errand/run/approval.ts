/** `spec.approval`: what a run needs, and what exactly is approved. */

import type { ErrandWork } from "../../api/errand/frozen-work.js";
import { MAX_SOURCE_BYTES } from "../../api/errand/limits.js";
import { type Errand, type ErrandRun, errandRuns } from "../../api/errand/resources.js";
import type { ErrandSpec, ScriptSpec } from "../../api/errand/spec.js";
import type { Approvals } from "../../dialects/contract/runs.js";
import { configMaps } from "../../kube/objects.js";
import type { ApprovalDemand, ApprovedInput } from "../../model/approval.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Freeze, Frozen } from "../../model/freeze.js";
import { canonicalJson, own } from "../../model/json.js";
import { invalid, ok, type Reason } from "../../model/result.js";
import type { Run } from "../../model/run.js";
import { DAY } from "../../model/time.js";
import { create } from "../../model/write.js";
import { approvedInputsOf } from "./approved-inputs.js";
import { tasksOf } from "./tasks.js";
import { millisecondsOf } from "./work.js";

export const errandApprovals: Approvals = {
  forgery(namespace) {
    const { apiVersion, kind } = errandRuns;
    const spec = { errand: "forged", cancel: false, approvals: [{ by: "nobody", digest: "none" }] };
    return create(errandRuns, { apiVersion, kind, metadata: { namespace, generateName: "errand-dry-run-" }, spec });
  },
  isOurRefusal: (message) =>
    /ValidatingAdmissionPolicy '[^']*\.errand\.dev' .*a new run may carry no approvals/.test(message),
};

export function demandOf({ spec }: ErrandRun, run: Run, errand: Errand | undefined): ApprovalDemand | undefined {
  const { approval } = errand?.spec ?? {};
  if (!approval || run.state.start) return undefined;
  const expiresAt = Math.max(run.createdAt, run.startAfter ?? 0) + (millisecondsOf(approval.expiresAfter) ?? DAY);
  return { count: approval.count ?? 1, expiresAt, entries: spec.approvals ?? [], rejectedBy: spec.rejectedBy };
}

export function unpinnedScript(spec: ErrandSpec): Reason | undefined {
  const task = spec.approval && tasksOf(spec).find(({ script }) => script?.url !== undefined && !script.sha256);
  const cure = "an approver must know what is downloaded. Set sha256";
  return task && { reason: "InvalidTemplate", message: `${task.field}.script.url: ${cure}` };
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
  const ofWork = cluster.digest(canonicalJson([metadata.uid, request, hashed(work)]));
  const inputs = approvedInputsOf(errand.spec, frozen.headStart?.steps, metadata.namespace, cluster);
  // Release 1 stored no inputs. Its digest, and so its approvals, stand for them as they are first seen.
  const stored = status?.approval;
  const stands = stored?.digest === ofWork && (!stored.inputs || contentOf(stored.inputs) === contentOf(inputs));
  const digest = stands || inputs.length === 0 ? ofWork : cluster.digest(ofWork + contentOf(inputs));
  return ok({
    ...frozen,
    work,
    proposal: { digest, generation: errand.metadata.generation ?? 0, inputs, redone: work.resumed?.redone },
  });
}

/** A field that release 1 lacked joins only where it changes what runs, or an upgrade would void approvals. */
function hashed({ resumed, ...work }: ErrandWork): object {
  const { claim, scheduledTime, redone } = resumed ?? {};
  const taken = resumed && { claim, scheduledTime, redone: redone?.length ? redone : undefined };
  return { ...work, precededBy: undefined, resumed: taken };
}

function contentOf(inputs: readonly ApprovedInput[]): string {
  return canonicalJson(
    inputs.map(({ kind, name, digest, writers }) => [kind, name, digest, kind === "Secret" && writers]),
  );
}

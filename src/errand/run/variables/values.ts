/** Whether the values that a step's `$(NAME)`s have in a run may be used. */

import type { ErrandWork, Task } from "../../../api/errand/frozen-work.js";
import { BY_CLAIM, type ErrandRun, errandRuns } from "../../../api/errand/resources.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import type { Reason } from "../../../model/result.js";
import type { Run } from "../../../model/run.js";
import { inputLabel } from "../../../workload/inputs.js";
import { approvedInputsOf } from "../approval/inputs.js";
import { indexCount, indexEnv, withKeys } from "../parallel.js";
import { claimName } from "../pod/workspace.js";
import { ancestorsOf } from "../tasks.js";
import { targetOf } from "../work.js";
import { isNamedKind, type NamedKind, valueOfField, variableFieldsOf } from "./fields.js";
import { followsApproval } from "./problems.js";
import { valuesFor } from "./step-values.js";

/** Of the Secret that holds a run's secret parameters, and of the copies of its approved inputs. They may not exist yet. */
const NAME_OF_A_RUNS_OWN = /-[0-9a-f]{8}-(parameters|copy)$/;

/** Checks all indexes before the step's first pod, so that a bad value stops it whole. */
export function whyValuesRefused(
  object: ErrandRun,
  run: Run<ErrandWork>,
  work: ErrandWork,
  task: Task,
  cluster: ClusterReader,
): Reason | undefined {
  const fields = variableFieldsOf(task);
  const hasPod = (): boolean =>
    run.state.steps.some((it) => it.name === task.name && it.attempts.some(({ uid }) => uid));
  if (fields.length === 0 || hasPod()) return undefined;
  const values = valuesFor(object, run.state, work, task);
  const parallel = withKeys(work, task, values);
  for (let index = 0; index < indexCount(parallel); index++) {
    const ofIndex = { ...values, ...indexEnv(parallel, index) };
    for (const field of fields) {
      const value = valueOfField(field, ofIndex);
      if (value.kind === "invalid") return value.why;
      const fault = isNamedKind(field.kind) && nameFault({ object, run, work, task }, field.kind, value.value, cluster);
      if (fault) return { reason: "InvalidVariable", message: `${field.field}: ${field.kind} ${value.value} ${fault}` };
    }
  }
  return undefined;
}

function nameFault(
  { object, run, work, task }: { object: ErrandRun; run: Run<ErrandWork>; work: ErrandWork; task: Task },
  kind: NamedKind,
  name: string,
  cluster: ClusterReader,
): string | undefined {
  const { namespace } = object.metadata;
  const ofRun = "belongs to a run, and a variable may not choose it";
  if (kind === "PersistentVolumeClaim") return isWorkspace(namespace, name, cluster) ? ofRun : undefined;
  if (NAME_OF_A_RUNS_OWN.test(name)) return ofRun;
  const isApproved = run.state.approval ?? work.approved ?? followsApproval(work, task);
  if (isApproved && approvedInputsOf([{ kind, name, optional: true }], namespace, cluster).length > 0)
    return "would have to be approved with the run, so a variable may not choose it. Write its name out";
  const label = inputLabel({ kind, name });
  const written = [...(run.state.outputs ?? []).map(inputLabel), ...(work.resumed?.outputs ?? [])];
  const writer = ancestorsOf(work, task).find(({ outputs }) =>
    outputs?.some((it) => inputLabel(targetOf(it)) === label),
  );
  const hasFailed = run.state.steps.some((step) => step.name === writer?.name && step.failureAllowed);
  return writer && (hasFailed || !written.includes(label))
    ? `was to be written by step ${writer.name}, which did not`
    : undefined;
}

function isWorkspace(namespace: string, claim: string, cluster: ClusterReader): boolean {
  const namesake = cluster.specs.get(errandRuns, { namespace, name: claim.replace(/-[0-9a-f]{4}$/, "") });
  return (
    (namesake !== undefined && claimName(namesake, {}) === claim) ||
    cluster.list(errandRuns, BY_CLAIM, `${namespace}/${claim}`).length > 0
  );
}

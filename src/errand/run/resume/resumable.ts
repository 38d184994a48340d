/** Whether a run may carry on from an earlier one. */

import type { ErrandWork, WorkSpec } from "../../../api/errand/frozen-work.js";
import type { Errand, ErrandRun } from "../../../api/errand/resources.js";
import { invalid, ok, type Result } from "../../../model/result.js";
import type { Run } from "../../../model/run.js";
import { inputLabel } from "../../../workload/inputs.js";
import { readRun } from "../status.js";
import { hasOldRules, tasksOf } from "../tasks.js";
import { targetOf } from "../work.js";

export interface Earlier {
  readonly object: ErrandRun;
  readonly run: Run<ErrandWork>;
  readonly work: ErrandWork;
}

export function cannotResume(name: string, why: string): ReturnType<typeof invalid> {
  return invalid("CannotResume", `Run ${name} cannot be resumed: ${why}`);
}

/** `object` is the run named `name`, if there is one. */
export function resumable(name: string, object: ErrandRun | undefined, errand: Errand | undefined): Result<Earlier> {
  if (!object || object.metadata.deletionTimestamp) return cannotResume(name, "it no longer exists. Start a new run");
  const run = readRun(object);
  const { phase, work } = run.state;
  if (phase !== "Failed" && phase !== "Canceled")
    return cannotResume(name, `it is ${phase}, and only a Failed or Canceled run can be`);
  if (!work) {
    const cure = run.resumes === undefined ? "Start a new run" : `Resume ${run.resumes} instead`;
    return cannotResume(name, `it has done nothing to carry on from. ${cure}`);
  }
  if (errand && work.errandUid !== errand.metadata.uid)
    return cannotResume(name, `it is no run of the present Errand ${errand.metadata.name}. Start a new run`);
  return ok({ object, run, work });
}

/** The labels of the outputs that the run, or one that it resumed, has written. */
export function writtenBy({ run: { state }, work }: Earlier, spec: WorkSpec): string[] | undefined {
  // Release 1.x kept no such list, but a step that it took over had stored all its outputs.
  const takenOver = new Set(hasOldRules(work) ? state.steps.flatMap(({ name, resumed }) => (resumed ? name : [])) : []);
  const implied = tasksOf(spec).flatMap(({ name, outputs = [] }) => (takenOver.has(name) ? outputs.map(targetOf) : []));
  const labels = new Set([...(work.resumed?.outputs ?? []), ...[...implied, ...(state.outputs ?? [])].map(inputLabel)]);
  return labels.size > 0 ? [...labels] : undefined;
}

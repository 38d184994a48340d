/** Where a task's collector runs. */

import type { ErrandWork, Task } from "../../../api/errand/frozen-work.js";
import { isHandler } from "../../../model/pipeline.js";
import type { Placement } from "../../../workload/collector.js";
import { ancestorsOf, hasOldRules, tasksOf } from "../tasks.js";

export function placementOf(work: ErrandWork, task: Task): Placement {
  const { script, template, results, outputs = [] } = task;
  if (hasOldRules(work)) return "sidecar";
  if (script) return "withLauncher";
  // While a pod is being stopped nothing can tell an ordinary container that the task has ended.
  const isReadAfterStop =
    outputs.some(({ when }) => when === "Always") ||
    (results &&
      !task.allowFailure &&
      tasksOf(work).some((each) => isHandler(each) && ancestorsOf(work, each).includes(task)));
  // A collector that waited for the operator could run into the pod's own deadline, and fail a task that was in time.
  if (isReadAfterStop || template?.spec?.activeDeadlineSeconds) return "sidecar";
  // An output, such as a new password, cannot be had again, so its task must not start where no collector can.
  return outputs.length > 0 ? "afterInit" : "withTask";
}

import { errands } from "../../../api/errand/resources.js";
import { startsOnItsInputs } from "../../../errand/rollouts/first-inputs.js";
import { tasksOf } from "../../../errand/run/tasks.js";
import { fieldError } from "../../../model/result.js";
import { forKind } from "../../manifest-kind.js";

const restartNeedsItsRight = forKind(errands, ({ spec }) =>
  tasksOf(spec)
    .filter(({ restart }) => restart)
    .map(({ field }) =>
      fieldError(
        `${field}.restart`,
        "it now fails if a workload has no replicas while another runs its pods, and the errand is Stalled while the operator may not patch them. Make sure that the chart has rollouts.restart",
      ),
    ),
);

const afterRolloutNeedsItsWatch = forKind(errands, ({ spec }) => {
  const change =
    "it now waits for an available pod, and fires for a workload that is made again. With rollouts.afterRollout off, " +
    "the errand is Stalled and nothing runs it. Then set that, or remove the trigger";
  return spec.triggers.afterRollout ? [fieldError("spec.triggers.afterRollout", change)] : [];
});

/** One that is in the cluster is past its creation. */
const noRestartAtCreation = forKind(errands, ({ spec, status }) => {
  const change = "an errand that only restarts no longer runs when it is created. Add once: {} if it must";
  return startsOnItsInputs(spec) && !status?.memory ? [fieldError("spec.triggers.onChange", change)] : [];
});

export const ROLLOUT_CHECKS = [restartNeedsItsRight, afterRolloutNeedsItsWatch, noRestartAtCreation];

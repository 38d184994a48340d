import { FORMER_DEFAULT_EVENTS } from "../../../api/errand/limits.js";
import { errands, hasTriggers } from "../../../api/errand/resources.js";
import { sameJson } from "../../../model/json.js";
import { fieldError } from "../../../model/result.js";
import { forKind } from "../../manifest-kind.js";

const defaultEvents = forKind(errands, ({ spec: { notify = [] } }) =>
  notify.flatMap(({ events }, position) => {
    const field = `spec.notify[${position}].events`;
    if (!events)
      return fieldError(field, "the default now adds Stalled and Missed. List the events if you do not want those");
    return sameJson(events, FORMER_DEFAULT_EVENTS)
      ? fieldError(
          field,
          "this is the former default, which the cluster has stored. Remove it from the live object to be told of Stalled and Missed too",
        )
      : [];
  }),
);

const alarmsFollowTriggers = forKind(errands, ({ spec: { triggers, parameters } }) => {
  return parameters?.length && hasTriggers(triggers)
    ? [
        fieldError(
          "spec.parameters",
          "a run with other than the default values no longer clears Overdue, sends Recovered, or moves lastSuccessTime and the failure metrics. Ask for a run with the defaults to do that",
        ),
      ]
    : [];
});

const stuckRunsAreReplaced = forKind(errands, ({ spec: { triggers }, status }) =>
  (triggers.once || triggers.onChange) && status?.lastRun?.phase === "Pending"
    ? [
        fieldError(
          "",
          `run ${status.lastRun.name} has not started. If it is stuck, your next edit now cancels it. Mend what it waits for first if it must run`,
        ),
      ]
    : [],
);

const unknownChannelStalls = forKind(errands, ({ spec: { triggers }, status }) =>
  !triggers.once &&
  !triggers.onChange &&
  status?.conditions?.some(({ type, message }) => type === "Warning" && message?.includes("has no channel"))
    ? [
        fieldError(
          "spec.notify",
          "a channel that the operator lacks now makes the Errand Stalled. Correct the name, or add the channel",
        ),
      ]
    : [],
);

export const ALARM_CHECKS = [defaultEvents, alarmsFollowTriggers, stuckRunsAreReplaced, unknownChannelStalls];

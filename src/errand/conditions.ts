import type { Errand, ErrandPolicy, ErrandRun, ErrandSet } from "../api/errand/resources.js";
import type { Condition } from "../api/errand/status.js";
import type { Reason } from "../model/result.js";
import { formatSeconds, type Instant } from "../model/time.js";

/** Makes conditions for `object`. A transition time moves only when the status does. */
export function conditionsOf(
  object: Errand | ErrandRun | ErrandPolicy | ErrandSet,
  now: Instant,
): (type: string, holds: boolean, why: Reason) => Condition {
  return (type, holds, { reason, message }) => {
    const status = holds ? "True" : "False";
    const same = object.status?.conditions?.find((before) => before.type === type && before.status === status);
    const lastTransitionTime = same?.lastTransitionTime ?? formatSeconds(now);
    return { type, status, reason, message, observedGeneration: object.metadata.generation ?? 0, lastTransitionTime };
  };
}

export function conditionIn({ status }: Errand | ErrandRun | ErrandSet, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

import type { CronJob } from "../../kube/objects.js";
import { ok, type Result } from "../../model/result.js";
import { formatSeconds, type Instant } from "../../model/time.js";
import { EVERY } from "../convert/batch/cronjob-schedule.js";
import { withoutTiming } from "../convert/batch/deploy-tools.js";
import type { ErrandManifest } from "../convert/converter.js";
import { TAKEN_FROM_ANNOTATION } from "./state.js";

export interface Successor {
  readonly errand: ErrandManifest;
  readonly notes: readonly string[];
}

export interface Start {
  readonly slotsAfter: Instant;
  readonly suspended: boolean;
}

/** As `errand convert` does it, checks included. */
export type Converter = (cronJob: CronJob) => Result<Successor>;

/** The Errand that carries on after `slotsAfter`. */
export function successorOf(cronJob: CronJob, { slotsAfter, suspended }: Start, convert: Converter): Result<Successor> {
  // It exists, so whatever moment a deploy tool waited for has come.
  const annotations = withoutTiming(cronJob.metadata.annotations ?? {});
  const converted = convert({
    ...cronJob,
    metadata: { ...cronJob.metadata, annotations },
    spec: { ...cronJob.spec, suspend: suspended },
  });
  if (converted.kind === "invalid") return converted;
  const { metadata, spec } = converted.value.errand;
  const after = formatSeconds(slotsAfter);
  const marks = { [TAKEN_FROM_ANNOTATION]: `CronJob/${cronJob.metadata.name}` };
  const schedule = spec.triggers?.schedule;
  // A CronJob's @every counts from its last slot.
  const rhythm = schedule && String(schedule.cron).startsWith(EVERY) && { schedule: { ...schedule, notBefore: after } };
  const errand = {
    ...converted.value.errand,
    metadata: { ...metadata, annotations: { ...metadata.annotations, ...marks } },
    spec: { ...spec, triggers: { ...spec.triggers, ...rhythm } },
  };
  return ok({ errand, notes: converted.value.notes });
}

import { type Errand, TAKEN_OVER_ANNOTATION } from "../../api/errand/resources.js";
import { parseDocuments } from "../../check/documents.js";
import { inspect } from "../../check/inspect.js";
import type { CronJob } from "../../kube/objects.js";
import { isRecord, own, sameJson } from "../../model/json.js";
import { fieldError, invalid, ok, type Result } from "../../model/result.js";
import { formatSeconds, type Instant, parseTime } from "../../model/time.js";
import { EVERY } from "../convert/batch/cronjob-schedule.js";
import { withoutTiming } from "../convert/batch/deploy-tools.js";
import { without } from "../convert/batch/marks.js";
import { type Converted, convertAll } from "../convert/conversion.js";
import type { ErrandManifest } from "../convert/converter.js";
import { HELM_RELEASE_MARKS } from "../deploy-source.js";
import { type CronJobPair, TAKEN_FROM_ANNOTATION } from "./state.js";

const MAX_DIFFERENCES = 5;

export interface ScheduleStart {
  readonly slotsAfter: Instant;
  readonly suspended: boolean;
}

/** As `errand convert` would from a file, checks included. */
function convert(cronJob: CronJob): Result<Converted> {
  const inspection = inspect([{ file: "", documents: parseDocuments(JSON.stringify(cronJob)) }], "", Date.now());
  const { converted, findings } = convertAll(inspection, "live");
  if (converted[0]) return ok(converted[0]);
  const errors = [...inspection.findings, ...findings].filter(({ severity }) => severity === "error");
  const messages = errors.map(({ field = "", message }) => fieldError(field, message).message);
  return invalid("CannotConvert", messages.join("; "));
}

/** The Errand that carries on after `slotsAfter`. */
export function successorOf(cronJob: CronJob, { slotsAfter, suspended }: ScheduleStart): Result<Converted> {
  const helm = helmMarksOf(cronJob);
  const labels = without(cronJob.metadata.labels ?? {}, (key) => key in helm.labels);
  // It exists, so whatever moment a deploy tool waited for has come.
  const annotations = without(
    withoutTiming(cronJob.metadata.annotations ?? {}),
    (key) => key === TAKEN_OVER_ANNOTATION || key in helm.annotations,
  );
  const converted = convert({
    ...cronJob,
    metadata: { ...cronJob.metadata, labels, annotations },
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
    metadata: {
      ...metadata,
      labels: { ...metadata.labels, ...helm.labels },
      annotations: { ...metadata.annotations, ...helm.annotations, ...marks },
    },
    spec: { ...spec, triggers: { ...spec.triggers, ...rhythm } },
  };
  return ok({ ...converted.value, errand });
}

/** By these Helm adopts the Errand once its chart has it. Helm prunes only what its last release had. */
function helmMarksOf({ metadata }: CronJob): Record<"labels" | "annotations", Readonly<Record<string, string>>> {
  const annotations = without(metadata.annotations ?? {}, (key) => !HELM_RELEASE_MARKS.some((mark) => mark === key));
  return { labels: Object.keys(annotations).length > 0 ? { "app.kubernetes.io/managed-by": "Helm" } : {}, annotations };
}

/** The spec for an Errand that runs the schedule already, and keeps its suspension and its rhythm. */
export function updatedSpec(cronJob: CronJob, { spec: { triggers } }: Errand): Result<ErrandManifest["spec"]> {
  const slotsAfter = parseTime(triggers.schedule?.notBefore) ?? Date.now();
  const successor = successorOf(cronJob, { slotsAfter, suspended: triggers.suspend });
  if (successor.kind === "invalid") return successor;
  const { spec } = successor.value.errand;
  return ok({ ...spec, triggers: { ...spec.triggers, suspendUntil: triggers.suspendUntil } });
}

/** Where an Errand that runs the schedule differs from what its CronJob now says. */
export function driftOf({ cronJob, errand }: CronJobPair): Result<readonly string[]> {
  if (!errand) return ok([]);
  const wanted = updatedSpec(cronJob, errand);
  if (wanted.kind === "invalid") return wanted;
  const paths = differences(wanted.value, errand.spec, "spec").slice(0, MAX_DIFFERENCES);
  return ok(
    paths.length > 0 ? [`The Errand does not run what the CronJob now says. It differs in ${paths.join(", ")}`] : [],
  );
}

/** The API server fills in defaults, but never in a Job's template. So only there is a further field a difference. */
function differences(wanted: unknown, actual: unknown, path: string): string[] {
  if (Array.isArray(wanted) && Array.isArray(actual) && wanted.length === actual.length)
    return wanted.flatMap((item, place) => differences(item, actual[place], `${path}[${place}]`));
  if (!isRecord(wanted) || !isRecord(actual)) return sameJson(wanted ?? null, actual ?? null) ? [] : [path];
  const keys = path.startsWith("spec.jobTemplate")
    ? Object.keys({ ...wanted, ...actual })
    : Object.keys(wanted).filter((key) => wanted[key] !== undefined);
  return keys.flatMap((key) => differences(own(wanted, key), own(actual, key), `${path}.${key}`));
}

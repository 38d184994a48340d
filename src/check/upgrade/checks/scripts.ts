import { errands } from "../../../api/errand/resources.js";
import { tasksOf } from "../../../errand/run/tasks.js";
import { forKind } from "../upgrade-check.js";
import { dependsOnStrictness, mayLeaveJob } from "./shell.js";

const STRICT =
  "a shell script now runs under set -e and pipefail, so any command that fails ends it. " +
  "Add || true where a failure is meant, or set strict: false";
const NEEDS_PIPEFAIL =
  "the image now needs bash, or an sh that has pipefail, as busybox's has. If it has neither, set strict: false";
const HEARS_SIGTERM =
  "its children now get SIGTERM too, and an exit 0 after it becomes 143. Let no child count on outliving the signal";
const JOB_LEFT =
  "a background job that is still running when the script ends now fails it. Wait for the job, or kill it";

export const strictShell = forKind(errands, ({ spec }) =>
  tasksOf(spec).flatMap(({ field, script }) => {
    if (script?.runtime !== "shell" || script.strict !== undefined) return [];
    // A script in a ConfigMap or at a URL is not at hand.
    const isTouched = script.source === undefined || dependsOnStrictness(script.source);
    return [
      ...(isTouched ? [`${field}.script: ${STRICT}`] : []),
      ...(script.image === undefined ? [] : [`${field}.script.image: ${NEEDS_PIPEFAIL}`]),
    ];
  }),
);

export const handledSigterm = forKind(errands, ({ spec }) =>
  tasksOf(spec)
    .filter(({ script }) => /SIGTERM|\btrap\s.*\b(TERM|15)\b/.test(script?.source ?? ""))
    .map(({ field }) => `${field}.script.source: ${HEARS_SIGTERM}`),
);

export const jobsLeftRunning = forKind(errands, ({ spec }) =>
  tasksOf(spec).flatMap(({ field, script }) => {
    const { runtime, source = "", strict } = script ?? {};
    const mayLeave = runtime === "shell" ? strict !== false && mayLeaveJob(source) : /\bPopen\(|\.unref\(/.test(source);
    return mayLeave ? `${field}.script.source: ${JOB_LEFT}` : [];
  }),
);

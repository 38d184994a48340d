import { errands } from "../../../api/errand/resources.js";
import { canBeStoppedUnseen } from "../../../errand/run/plan.js";
import { tasksOf } from "../../../errand/run/tasks.js";
import { fieldOf, shapeProblem } from "../../../errand/run/work.js";
import { fieldError } from "../../../model/result.js";
import { forKind } from "../../manifest-kind.js";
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

const strictShell = forKind(errands, ({ spec }) =>
  tasksOf(spec).flatMap(({ field, script }) => {
    if (script?.runtime !== "shell" || script.strict !== undefined) return [];
    // A script in a ConfigMap or at a URL is not at hand.
    const isTouched = script.source === undefined || dependsOnStrictness(script.source);
    return [
      ...(isTouched ? [fieldError(`${field}.script`, STRICT)] : []),
      ...(script.image === undefined ? [] : [fieldError(`${field}.script.image`, NEEDS_PIPEFAIL)]),
    ];
  }),
);

const handledSigterm = forKind(errands, ({ spec }) =>
  tasksOf(spec)
    .filter(({ script }) => /SIGTERM|\btrap\s.*\b(TERM|15)\b/.test(script?.source ?? ""))
    .map(({ field }) => fieldError(`${field}.script.source`, HEARS_SIGTERM)),
);

const jobsLeftRunning = forKind(errands, ({ spec }) =>
  tasksOf(spec).flatMap(({ field, script }) => {
    const { runtime, source = "", strict } = script ?? {};
    const mayLeave = runtime === "shell" ? strict !== false && mayLeaveJob(source) : /\bPopen\(|\.unref\(/.test(source);
    return mayLeave ? fieldError(`${field}.script.source`, JOB_LEFT) : [];
  }),
);

const exitsAreConfirmed = forKind(errands, ({ spec }) =>
  tasksOf(spec)
    .filter((task) => !shapeProblem(task) && canBeStoppedUnseen(task))
    .map((task) =>
      fieldError(
        fieldOf(task),
        "a task that its probe or its storage limit stops now fails even if it exits 0, and a success takes 3 s longer. Remove a probe that is not meant to stop it",
      ),
    ),
);

const FOREIGN_VALUE =
  "a value in another tool's form, such as an unexpanded variable or Pulumi's [secret], now fails the run. If a past run's message warns of one, write the file as docs/outputs.md says";

const foreignOutputValues = forKind(errands, ({ spec }) =>
  tasksOf(spec).flatMap(({ field, outputs = [] }) =>
    outputs.flatMap(({ file }, position) =>
      file === undefined ? [] : fieldError(`${field}.outputs[${position}].file`, FOREIGN_VALUE),
    ),
  ),
);

export const TASK_CHECKS = [strictShell, handledSigterm, jobsLeftRunning, exitsAreConfirmed, foreignOutputValues];

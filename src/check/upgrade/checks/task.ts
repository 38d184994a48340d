/** What the upgrade changes for one step, or for the work of an Errand without steps. */
import type { Task } from "../../../api/errand/frozen-work.js";
import type { ErrandSpec, ScriptSpec } from "../../../api/errand/spec.js";
import { defaultOf } from "../../../errand/run/parameters/resolve.js";
import { canBeStoppedUnseen } from "../../../errand/run/plan.js";
import { ancestorsOf, taskNamed } from "../../../errand/run/tasks.js";
import { fieldOf, readsOfTask, shapeProblem, templateOf } from "../../../errand/run/work.js";
import { sameJson } from "../../../model/json.js";
import { keysIn } from "../../../model/keys.js";
import { isHandler } from "../../../model/pipeline.js";
import { inputLabel } from "../../../workload/inputs.js";
import { dependsOnStrictness, mayLeaveJob } from "./shell.js";

/** `detail` says what changes, and ends with the upgrade step. */
export type Warn = (field: string, detail: string) => void;

export function checkTask(task: Task, spec: ErrandSpec, warn: Warn): void {
  const { field, restart, script, outputs = [], parallel } = task;
  const inRestart = (detail: string): void => warn(`${field}.restart`, detail);
  if (restart) {
    inRestart(
      "the admission policy is now on by default. Give whoever applies this Errand the verb patch on these kinds of workload",
    );
    inRestart(
      "it now fails if a workload has no replicas while another runs its pods, and the errand is Stalled while the operator may not patch them. Make sure that the chart has rollouts.restart",
    );
  }
  if (script) checkScript(script, `${field}.script`, warn);
  if (!shapeProblem(task) && canBeStoppedUnseen(task))
    warn(
      fieldOf(task),
      "a task that its probe or its storage limit stops now fails even if it exits 0, and a success takes 3 s longer. Remove a probe that is not meant to stop it",
    );
  for (const [position, { file }] of outputs.entries()) {
    if (file !== undefined)
      warn(
        `${field}.outputs[${position}].file`,
        "a value in another tool's form, such as an unexpanded variable or Pulumi's [secret], now fails the run. If a past run's message warns of one, write the file as docs/outputs.md says",
      );
  }
  if (isHandler(task)) checkHandler(task, spec, (detail) => warn(field, detail));
  // What a result will hold cannot be told from the Errand.
  const keys = spec.parameters?.find(({ name }) => name === parallel?.keysFrom);
  const text = (keys && defaultOf(keys)) ?? "";
  if (keys && (keys.type === "choices" || !sameJson(keysIn(text), keysIn(text, "lines"))))
    warn(
      `${field}.parallel.keysFrom`,
      `${keys.name} is now read as a list, with an index for each item. If the step splits ERRAND_KEY itself, remove that`,
    );
}

function checkScript({ runtime, source, strict, image }: ScriptSpec, field: string, warn: Warn): void {
  const becomesStrict = runtime === "shell" && strict === undefined;
  // A script in a ConfigMap or at a URL is not at hand.
  if (becomesStrict && (source === undefined || dependsOnStrictness(source)))
    warn(
      field,
      "a shell script now runs under set -e and pipefail, so any command that fails ends it. Add || true where a failure is meant, or set strict: false",
    );
  if (becomesStrict && image !== undefined)
    warn(
      `${field}.image`,
      "the image now needs bash, or an sh that has pipefail, as busybox's has. If it has neither, set strict: false",
    );
  if (source === undefined) return;
  const inSource = (detail: string): void => warn(`${field}.source`, detail);
  if (/SIGTERM|\btrap\s.*\b(TERM|15)\b/.test(source))
    inSource(
      "its children now get SIGTERM too, and an exit 0 after it becomes 143. Let no child count on outliving the signal",
    );
  if (runtime === "shell" ? strict !== false && mayLeaveJob(source) : /\bPopen\(|\.unref\(/.test(source))
    inSource("a background job that is still running when the script ends now fails it. Wait for the job, or kill it");
}

function checkHandler(handler: Task, spec: ErrandSpec, warn: (detail: string) => void): void {
  const { name, when, needs, undoes, timeouts } = handler;
  if (when === "Failure" && spec.timeouts.run !== undefined)
    warn(
      `handler ${name} now also runs after timeouts.run. Make sure that it can follow a step that was stopped midway`,
    );
  // As release 1.x froze it.
  const old = { ...spec, errandUid: "" };
  const before = taskNamed(old, name);
  const known = new Set(ancestorsOf(old, before).map((each) => each.name));
  const added = needs.filter((each) => !known.has(each));
  if (added.length > 0)
    warn(
      `handler ${name} now needs every step before it, so also ${added.join(", ")}. To keep it as it was, set needs: [${before.needs.join(", ")}]`,
    );
  const [read] = readsOfTask(spec, handler).passed;
  if (read)
    warn(
      `handler ${name} is now skipped unless its own run has written ${inputLabel(read)}. Move what it must do in any case to a handler that does not read that`,
    );
  if (!undoes)
    warn(
      `once handler ${name} has started, a resume is now refused without --redo. Set undoes to the steps whose work it takes back, or to []`,
    );
  if (waitsForAdmission(handler))
    warn(
      `after a cancel or timeouts.run, handler ${name} now waits for admission for at most ${timeouts.attempt ?? "10m"}. Raise its timeouts.attempt if it needs longer`,
    );
}

function waitsForAdmission(task: Task): boolean {
  const { metadata, spec } = templateOf(task);
  const job = task.jobTemplate;
  const isQueued = [metadata, job?.metadata].some((each) => each?.labels?.["kueue.x-k8s.io/queue-name"]);
  return Boolean(isQueued || job?.spec.suspend || job?.spec.managedBy || spec?.schedulingGates?.length);
}

import type { Task } from "../../../api/errand/frozen-work.js";
import { errandRuns, errands } from "../../../api/errand/resources.js";
import type { ErrandSpec } from "../../../api/errand/spec.js";
import { defaultOf } from "../../../errand/run/parameters.js";
import { ancestorsOf, taskNamed, tasksOf } from "../../../errand/run/tasks.js";
import { readsOfTask, templateOf } from "../../../errand/run/work.js";
import { sameJson } from "../../../model/json.js";
import { keysIn } from "../../../model/keys.js";
import { isHandler } from "../../../model/pipeline.js";
import { fieldError } from "../../../model/result.js";
import { inputLabel } from "../../../workload/inputs.js";
import { forKind, type UpgradeCheck } from "../../manifest-kind.js";

/** `find` says what changes for one handler. */
function forHandlers(find: (handler: Task, spec: ErrandSpec) => string | false | undefined): UpgradeCheck {
  return forKind(errands, ({ spec }) =>
    tasksOf(spec).flatMap((task) => {
      const finding = isHandler(task) && find(task, spec);
      return finding ? fieldError(task.field, finding) : [];
    }),
  );
}

const handlerNeeds = forHandlers((handler, spec) => {
  // As release 1.x froze it.
  const old = { ...spec, errandUid: "" };
  const before = taskNamed(old, handler.name);
  const known = new Set(ancestorsOf(old, before).map(({ name }) => name));
  const added = handler.needs.filter((name) => !known.has(name));
  return (
    added.length > 0 &&
    `handler ${handler.name} now needs every step before it, so also ${added.join(", ")}. To keep it as it was, set needs: [${before.needs.join(", ")}]`
  );
});

const handlerUndoes = forHandlers(
  ({ name, undoes }) =>
    !undoes &&
    `once handler ${name} has started, a resume is now refused without --redo. Set undoes to the steps whose work it takes back, or to []`,
);

const failureAfterTimeout = forHandlers(
  ({ name, when }, { timeouts }) =>
    when === "Failure" &&
    timeouts.run !== undefined &&
    `handler ${name} now also runs after timeouts.run. Make sure that it can follow a step that was stopped midway`,
);

const handlerReadsOutput = forHandlers((handler, spec) => {
  const [read] = readsOfTask(spec, handler).passed;
  return (
    read &&
    `handler ${handler.name} is now skipped unless its own run has written ${inputLabel(read)}. Move what it must do in any case to a handler that does not read that`
  );
});

const heldHandler = forHandlers((handler) => {
  const { name, jobTemplate, timeouts } = handler;
  const { metadata, spec } = templateOf(handler);
  const isQueued = [metadata, jobTemplate?.metadata].some((each) => each?.labels?.["kueue.x-k8s.io/queue-name"]);
  const isHeld = isQueued || jobTemplate?.spec.suspend || jobTemplate?.spec.managedBy || spec?.schedulingGates?.length;
  return (
    Boolean(isHeld) &&
    `after a cancel or timeouts.run, handler ${name} now waits for admission for at most ${timeouts.attempt ?? "10m"}. Raise its timeouts.attempt if it needs longer`
  );
});

/** What a result will hold cannot be told from the Errand. */
const keysFromList = forKind(errands, ({ spec }) =>
  tasksOf(spec).flatMap(({ field, parallel }) => {
    const parameter = spec.parameters?.find(({ name }) => name === parallel?.keysFrom);
    if (!parameter) return [];
    const text = defaultOf(parameter) ?? "";
    if (parameter.type !== "choices" && sameJson(keysIn(text), keysIn(text, "lines"))) return [];
    return fieldError(
      `${field}.parallel.keysFrom`,
      `${parameter.name} is now read as a list, with an index for each item. If the step splits ERRAND_KEY itself, remove that`,
    );
  }),
);

const queuedResume = forKind(errandRuns, ({ spec, status }) =>
  spec.resume !== undefined && !spec.redo && !status?.startTime
    ? [
        fieldError(
          "spec.resume",
          "it is now refused if a handler without undoes has started, or a later run has superseded it. Set redo, or give the handlers undoes",
        ),
      ]
    : [],
);

export const STEP_CHECKS = [
  failureAfterTimeout,
  handlerNeeds,
  handlerReadsOutput,
  handlerUndoes,
  heldHandler,
  keysFromList,
  queuedResume,
];

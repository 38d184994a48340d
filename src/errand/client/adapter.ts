import {
  type Errand,
  type ErrandRun,
  errandRuns,
  errands,
  RUN_LABEL,
  SET_SUSPENDED_ANNOTATION,
} from "../../api/errand/resources.js";
import type { ParameterSpec } from "../../api/errand/spec.js";
import type {
  ClientAdapter,
  Description,
  Parameter,
  Timetable,
  Values,
} from "../../dialects/contract/client-adapter.js";
import { cronInWords, edit, inputsOf } from "../../dialects/shared/describe.js";
import type { Readiness } from "../../model/definition.js";
import { labelValue } from "../../model/names.js";
import { relayed } from "../../model/reasons.js";
import { ok } from "../../model/result.js";
import { formatOptional } from "../../model/time.js";
import { patch } from "../../model/write.js";
import { inputLabel } from "../../workload/inputs.js";
import { conditionIn } from "../conditions.js";
import { definitionOf } from "../definition/adapter.js";
import { expandHashes, intervalOf } from "../definition/calendar.js";
import { errandDialect } from "../dialect.js";
import { labelsForPods } from "../labels.js";
import { calledWorkOf } from "../run/approval/inputs.js";
import { defaultOf } from "../run/parameters/resolve.js";
import { parametersOf } from "../run/plan.js";
import { redoChoiceOf } from "../run/resume/redo.js";
import { resumerOf } from "../run/resume/resumed-by.js";
import { readRun } from "../run/status.js";
import { taskNamed, tasksOf } from "../run/tasks.js";
import { valuesFor } from "../run/variables/step-values.js";
import { podInputs, revisionInputs, targetsOf } from "../run/work.js";
import { startRun } from "./start.js";

export const errandAdapter: ClientAdapter<Errand, ErrandRun> = {
  dialect: errandDialect({ collectorImage: "" }),
  definitions: errands,
  can: { cancel: true, suspend: true, startAfter: true, note: true },
  describe,
  isNative: true,
  start: startRun,
  redoChoiceOf,
  resumerOf: (object) => resumerOf(object)?.name,
  parametersOf: ({ spec }) => (spec.resume ? undefined : spec.parameters) ?? {},
  defaultedParametersOf: resolvedParametersOf,
  resolvedParametersOf,
  cancel: ({ metadata, spec }, _run, _now, by) =>
    ok([edit(errandRuns, metadata, { cancel: true, canceledBy: spec.cancel ? undefined : by })]),
  suspend({ metadata, spec }, suspended, until) {
    const suspendUntil = formatOptional(until) ?? (spec.triggers.suspendUntil && null);
    const triggers = { suspend: suspended && until === undefined, suspendUntil };
    // The suspension is now the person's, so the set will not lift it.
    const marks = metadata.annotations?.[SET_SUSPENDED_ANNOTATION] ? { [SET_SUSPENDED_ANNOTATION]: null } : undefined;
    return ok(edit(errands, metadata, { triggers }, marks));
  },
  approving: {
    workOf(errand, { spec: { overrideFreeze, resume, redo, sealedParameters }, status }) {
      const { template, jobTemplate, script, restart, steps, workspace, parallel, outputs, retry, timeouts } =
        errand.spec;
      const asked = {
        labels: labelsForPods(errand),
        overrideFreeze,
        resume,
        redo: status?.approval?.redone ?? redo,
        secretParameters: sealedParameters && Object.keys(sealedParameters),
      };
      return { ...asked, template, jobTemplate, script, restart, steps, workspace, parallel, outputs, retry, timeouts };
    },
    calledWorkOf,
    stepOf(object, step) {
      const { state } = readRun(object);
      if (!state.work) throw new Error(`run ${object.metadata.name} has a step and no work`);
      const task = taskNamed(state.work, step);
      const { field: _, ...work } = task;
      const values = Object.entries(valuesFor(object, state, state.work, task));
      return { work, results: Object.fromEntries(values.filter(([name]) => Object.hasOwn(state.results ?? {}, name))) };
    },
    approve: (object, entry) =>
      patch(errandRuns, object, { spec: { approvals: [...(object.spec.approvals ?? []), entry] } }),
    reject: (object, rejectedBy) => patch(errandRuns, object, { spec: { rejectedBy } }),
  },
  podsOf: (_object, { name }) => `${RUN_LABEL}=${labelValue(name)}`,
};

function resolvedParametersOf(object: ErrandRun): Values {
  const { parameters, work, finishTime } = object.status ?? {};
  if (parameters) return parameters;
  // An earlier release recorded none, but it started a run only with values that were declared, and not as secret.
  if (work) return parametersOf(object, work);
  return finishTime ? {} : (object.spec.parameters ?? {});
}

function describe(errand: Errand): Description {
  const { spec } = errand;
  const followed = spec.triggers.onChange ? revisionInputs(spec) : [];
  const labels = new Set(followed.map(inputLabel));
  return {
    readiness: readinessOf(errand),
    unsettled: !isObserved(errand) || Boolean(errand.status?.active),
    warning: isObserved(errand)
      ? (conditionIn(errand, "Warning") ?? conditionIn(errand, "OutputDeleted"))?.message
      : undefined,
    overdue: conditionIn(errand, "Overdue")?.status === "True",
    schedule: timetableOf(errand),
    takesWebhooks: spec.webhook && true,
    parameters: (spec.parameters ?? []).map(parameterOf),
    inputs: inputsOf([...podInputs(spec), ...followed], (input) => labels.has(inputLabel(input))),
    results: tasksOf(spec).flatMap(({ results = [] }) => results),
    outputs: targetsOf(spec).map(({ kind, name }) => ({ kind, name })),
  };
}

function isObserved({ metadata, status }: Errand): boolean {
  return status?.observedGeneration === metadata.generation;
}

function readinessOf(errand: Errand): Readiness {
  const ready = conditionIn(errand, "Ready");
  if (!ready || !isObserved(errand)) {
    const message = `The operator has not seen ${ready ? "its latest edit" : "it"} yet. If that lasts, check that one is running and serves this namespace`;
    return { state: "reconciling", why: { reason: "NotSeen", message } };
  }
  const why = { reason: relayed(ready.reason), message: ready.message };
  const { readinessAbout: about, served } = errand.status?.memory ?? {};
  // An unknown channel stops no run, so no wait may end because of it. It is shown as a warning.
  if (ready.status === "True" || ready.reason === "ChannelNotFound") return { state: "ready", why, about };
  if (conditionIn(errand, "Stalled")?.status !== "True") return { state: "reconciling", why, about };
  // An older operator does not store what it is about.
  return { state: "stalled", why, about: about ?? (served?.failure ? "run" : "problem") };
}

function timetableOf(errand: Errand): Timetable | undefined {
  const { metadata, spec } = errand;
  const { schedule } = spec.triggers;
  if (!schedule) return undefined;
  const seed = `${metadata.namespace}/${metadata.name}`;

  const interval = intervalOf(schedule.cron);
  return {
    except: schedule.except,
    cron: schedule.cron,
    timeZone: schedule.timeZone,
    words: interval ? `Every ${interval}` : cronInWords(schedule.cron.map((text) => expandHashes(text, seed))),
    calendar: definitionOf(errand).schedule?.calendar,
  };
}

function parameterOf(spec: ParameterSpec): Parameter {
  const { name, type, required, pattern, values, description } = spec;
  return {
    name,
    type,
    required,
    default: defaultOf(spec) || undefined,
    pattern,
    values: values?.map(String),
    description,
  };
}

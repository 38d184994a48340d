import type { Readiness } from "../../../model/definition.js";
import { childName, labelValue } from "../../../model/names.js";
import { ok, type Result } from "../../../model/result.js";
import { formatOptional } from "../../../model/time.js";
import { create } from "../../../model/write.js";
import type { ClientAdapter, Description, Parameter, StartRequest, Timetable } from "../../contract/client-adapter.js";
import { cronInWords, edit, inputsOf } from "../../shared/cli/describe.js";
import { inputLabel } from "../../shared/inputs.js";
import { type Errand, type ErrandRun, errandRuns, errands, RUN_LABEL } from "../api.js";
import { conditionIn } from "../conditions.js";
import { calendarOf, expandHashes } from "../definition/calendar.js";
import { errandDialect } from "../dialect.js";
import { defaultOf, resolveParameters } from "../run/parameters.js";
import { resumable, resumerOf } from "../run/resume.js";
import { readRun, scheduledTimeOf } from "../run/status.js";
import { tasksOf } from "../run/tasks.js";
import { podInputs, revisionInputs, targetsOf } from "../run/work.js";
import type { ErrandRunSpec } from "../schema/run-spec.js";
import type { ParameterSpec } from "../schema/spec.js";

export const errandAdapter: ClientAdapter<Errand, ErrandRun> = {
  dialect: errandDialect({ collectorImage: "" }),
  definitions: errands,
  can: { cancel: true, suspend: true, startAfter: true, note: true },
  policyVerbs: ["start", "cancel"],
  describe,
  start({ namespace, name: errand }, definition, request) {
    const { earlier, resume, startAfter, note, requestedBy, suffix } = request;
    const basis = earlier && resume ? resuming(earlier, definition) : afresh(request, definition);
    if (basis.kind === "invalid") return basis;
    const run = childName(errand, suffix);
    const spec = { errand, ...basis.value, startAfter: formatOptional(startAfter), requestedBy, note, cancel: false };
    const { apiVersion, kind } = errandRuns;
    return ok({ run, write: create(errandRuns, { apiVersion, kind, metadata: { namespace, name: run }, spec }) });
  },
  resumerOf: (object) => resumerOf(object)?.name,
  parametersOf: ({ spec, status }) => (spec.resume ? status?.work?.defaults : spec.parameters) ?? {},
  cancel: ({ metadata }) => ok([edit(errandRuns, metadata, { cancel: true })]),
  suspend: ({ metadata }, suspend) => ok(edit(errands, metadata, { triggers: { suspend } })),
  podsOf: (_object, { name }) => `${RUN_LABEL}=${labelValue(name)}`,
};

type Basis = Result<Pick<ErrandRunSpec, "parameters" | "scheduledTime" | "resume">>;

function afresh({ parameters, earlier }: StartRequest<ErrandRun>, definition: Errand | undefined): Basis {
  const resolved = definition && resolveParameters(definition.spec.parameters ?? [], parameters);
  if (resolved?.kind === "invalid") return resolved;
  const given = Object.entries(parameters).map(([name, typed]) => [name, resolved?.value.values[name] ?? typed]);
  return ok({
    parameters: given.length > 0 ? Object.fromEntries(given) : undefined,
    scheduledTime: earlier && scheduledTimeOf(readRun(earlier)),
  });
}

function resuming(earlier: ErrandRun, definition: Errand | undefined): Basis {
  const { name } = earlier.metadata;
  const checked = resumable(name, earlier, definition);
  return checked.kind === "ok" ? ok({ resume: name }) : checked;
}

function describe(errand: Errand): Description {
  const { spec } = errand;
  const followed = spec.triggers.onChange ? revisionInputs(spec) : [];
  const labels = new Set(followed.map(inputLabel));
  return {
    readiness: readinessOf(errand),
    unsettled: !isObserved(errand) || Boolean(errand.status?.active),
    warning: isObserved(errand) ? conditionIn(errand, "Warning")?.message : undefined,
    overdue: conditionIn(errand, "Overdue")?.status === "True",
    schedule: timetableOf(errand),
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
  const why = { reason: ready.reason, message: ready.message };
  const { readinessAbout: about, served } = errand.status?.memory ?? {};
  if (ready.status === "True") return { state: "ready", why, about };
  if (conditionIn(errand, "Stalled")?.status !== "True") return { state: "reconciling", why, about };
  // An older operator does not store what it is about.
  return { state: "stalled", why, about: about ?? (served?.failure ? "run" : "problem") };
}

function timetableOf({ metadata, spec }: Errand): Timetable | undefined {
  const { schedule } = spec.triggers;
  if (!schedule) return undefined;
  const seed = `${metadata.namespace}/${metadata.name}`;
  const calendar = calendarOf(schedule, seed);
  return {
    cron: schedule.cron,
    timeZone: schedule.timeZone,
    words: cronInWords(schedule.cron.map((text) => expandHashes(text, seed))),
    calendar: calendar.kind === "ok" ? calendar.value : undefined,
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

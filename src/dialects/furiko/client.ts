import { MAX_JOB_NAME } from "../../api/furiko/limits.js";
import {
  type FurikoJob,
  JOB_UID_LABEL,
  type JobConfig,
  jobConfigs,
  jobs,
  type Option,
} from "../../api/furiko/resources.js";
import { joinChoices, splitChoices } from "../../model/choices.js";
import { own } from "../../model/json.js";
import { childName, shorten } from "../../model/names.js";
import { relayed } from "../../model/reasons.js";
import { invalid, ok } from "../../model/result.js";
import { formatOptional, formatSeconds } from "../../model/time.js";
import { create } from "../../model/write.js";
import { referencesOf } from "../../workload/inputs.js";
import type { ClientAdapter, Description, Parameter, Values } from "../contract/client-adapter.js";
import { edit, inputsOf } from "../shared/describe.js";
import { timetableOf } from "./definition/timetable.js";
import { furikoDialect } from "./dialect.js";
import { parseMap } from "./document.js";
import { evaluateOptions } from "./run/options.js";
import { configProblem } from "./run/template.js";

const TYPES = { Bool: "boolean", String: "string", Select: "choice", Multi: "choices", Date: "date" } as const;

export const furikoAdapter: ClientAdapter<JobConfig, FurikoJob> = {
  dialect: furikoDialect({ collectorImage: "" }),
  definitions: jobConfigs,
  can: { cancel: true, suspend: true, startAfter: true, note: false },
  describe,
  start({ namespace, name }, config, { parameters, earlier, startAfter, suffix }) {
    const options = config?.spec?.option?.options ?? [];
    const given = Object.entries(parameters);
    if (!config && given.length > 0)
      return refuse(`to give options to JobConfig ${name} you must be allowed to get it`);
    const [unknown] = given.find(([key]) => !options.some((option) => option.name === key)) ?? [];
    if (unknown !== undefined) {
      const declared = options.map((option) => `"${option.name}"`).join(", ") || "no options";
      return refuse(`unknown option "${unknown}"; this JobConfig takes ${declared}`);
    }
    const emptied = options.find(({ name, multi }) => multi?.default?.length && parameters[name] === "");
    if (emptied) return refuse(`option ${emptied.name} needs at least one value: with none, its default would run`);
    const values = Object.fromEntries(
      given.map(([key, text]) => [
        key,
        typed(
          options.find((it) => it.name === key),
          text,
        ),
      ]),
    );
    const evaluated = evaluateOptions(options, values);
    if (evaluated.kind === "invalid") return evaluated;
    const run = childName(shorten(name, MAX_JOB_NAME - suffix.length - 1), suffix);
    const spec = {
      configName: name,
      optionValues: given.length > 0 ? JSON.stringify(values) : undefined,
      substitutions: earlier && ownSubstitutions(earlier),
      startPolicy: startAfter === undefined ? undefined : { startAfter: formatOptional(startAfter) },
    };
    const { apiVersion, kind } = jobs;
    return ok({ run, write: create(jobs, { apiVersion, kind, metadata: { namespace, name: run }, spec }) });
  },
  parametersOf,
  defaultedParametersOf(job, config) {
    const rendered = renderedParametersOf(job);
    const options = config?.spec?.option?.options ?? [];
    return Object.fromEntries(options.flatMap((option) => valueRenderedAs(option, own(rendered, option.name))));
  },
  resolvedParametersOf: (job) => ({ ...renderedParametersOf(job), ...parametersOf(job) }),
  renderedParametersOf,
  cancel({ metadata, spec }, _run, now) {
    // Once it has passed, the time cannot be changed.
    const isKilled = Date.parse(spec?.killTimestamp ?? "") <= now;
    return ok([edit(jobs, metadata, isKilled ? {} : { killTimestamp: formatSeconds(now) })]);
  },
  suspend: ({ metadata, spec }, disabled) =>
    spec?.schedule
      ? ok(edit(jobConfigs, metadata, { schedule: { disabled } }))
      : refuse(`${metadata.name} has no schedule`),
  podsOf: (job) => (job ? `${JOB_UID_LABEL}=${job.metadata.uid}` : JOB_UID_LABEL),
};

function parametersOf({ spec }: FurikoJob): Values {
  const values = parseMap(spec?.optionValues ?? "");
  // A null and an empty list both stand for the default.
  const given = Object.entries(values.kind === "ok" ? values.value : {}).filter(
    ([, value]) => [value ?? []].flat().length > 0,
  );
  return Object.fromEntries(
    given.map(([name, value]) => [name, Array.isArray(value) ? joinChoices(value.map(asText)) : asText(value)]),
  );
}

function renderedParametersOf({ spec }: FurikoJob): Values {
  return Object.fromEntries(
    Object.entries(spec?.substitutions ?? {}).flatMap(([variable, value]) =>
      variable.startsWith("option.") ? [[variable.slice("option.".length), value]] : [],
    ),
  );
}

/** A Job keeps a default only as its task saw it. This is the value that gives the same, unless today's default does. */
function valueRenderedAs(option: Option, rendered: string | undefined): [name: string, value: string][] {
  const { name, type, multi } = option;
  const gives = (value: unknown): boolean => {
    const variables = evaluateOptions([option], { [name]: value });
    return variables.kind === "ok" && variables.value[`option.${name}`] === rendered;
  };
  if (rendered === undefined || gives(undefined)) return [];
  const whole =
    type === "Multi" ? joinChoices(multi?.delimiter ? rendered.split(multi.delimiter) : [rendered]) : rendered;
  // A value that no longer fits is given all the same, to be refused rather than replaced.
  return [[name, (type === "Bool" && ["true", "false"].find((text) => gives(text === "true"))) || whole]];
}

function refuse(message: string): ReturnType<typeof invalid> {
  return invalid("InvalidRequest", message);
}

/** Those of the options and of the JobConfig are worked out anew for each Job. */
function ownSubstitutions({ spec }: FurikoJob): Record<string, string> | undefined {
  const own = Object.entries(spec?.substitutions ?? {}).filter(([name]) => !/^(option|jobconfig)\./.test(name));
  return own.length > 0 ? Object.fromEntries(own) : undefined;
}

function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Text that fits no type stays text, for `evaluateOptions` to refuse. */
function typed(option: Option | undefined, text: string): unknown {
  if (option?.type === "Multi") return splitChoices(text);
  if (option?.type === "Date" && /^\d{4}-\d\d-\d\d$/.test(text)) return `${text}T00:00:00Z`;
  return option?.type === "Bool" && /^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : text;
}

function describe(config: JobConfig): Description {
  const pod = configProblem(config) ? undefined : config.spec?.template.spec.taskTemplate.pod.spec;
  const why = config.status?.errand?.problem;
  return {
    readiness: why && { state: "stalled", why: { ...why, reason: relayed(why.reason) } },
    warning: config.status?.errand?.warnings?.join(". "),
    schedule: timetableOf(config),
    parameters: (config.spec?.option?.options ?? []).map(parameterOf),
    inputs: inputsOf(pod ? referencesOf(pod) : [], () => false),
    outputs: [],
  };
}

function parameterOf({ name, type, label, required = false, bool, string, select, multi }: Option): Parameter {
  const usual =
    type === "Bool"
      ? String(bool?.default ?? false)
      : (string?.default ?? select?.default ?? joinChoices(multi?.default ?? []));
  const { values, allowCustom } = select ?? multi ?? {};
  return { name, type: TYPES[type], required, default: usual || undefined, values, allowCustom, description: label };
}

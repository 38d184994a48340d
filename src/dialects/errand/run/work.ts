/** What an Errand's spec asks to run, what that reads, and what is wrong with it. */
import type { PodTemplateSpec } from "../../../kube/objects.js";
import { parseDuration } from "../../../model/duration.js";
import { isRecord } from "../../../model/json.js";
import type { Reason } from "../../../model/result.js";
import { inputLabel, isInputOf, type Reference, referencesOf } from "../../shared/inputs.js";
import { podTemplateProblem } from "../../shared/pod/pod-shape.js";
import type { Output } from "../outputs/data.js";
import type { ErrandSpec, OutputSpec } from "../schema/spec.js";
import { indexCount } from "./parallel.js";
import { checkParameterSpecs } from "./parameters.js";
import { scriptTemplate, scriptVolumesProblem } from "./script.js";

const MAX_INPUTS = 256;
/** What a run's status may spend on the frozen work and the attempts, leaving room below 1 MiB for the rest. */
const STATUS_BUDGET_BYTES = 860 * 1024;
const BYTES_PER_ATTEMPT = 360;

type Workload = Pick<ErrandSpec, "template" | "jobTemplate" | "script">;

export function templateOf({ template, jobTemplate, script }: Workload): PodTemplateSpec {
  return script ? scriptTemplate(script) : (jobTemplate?.spec.template ?? template ?? {});
}

export function fieldOf({ jobTemplate, script }: Workload): string {
  return script ? "spec.script" : jobTemplate ? "spec.jobTemplate" : "spec.template";
}

/** The schema admits only durations that parse. */
export function millisecondsOf(duration: string | undefined): number | undefined {
  return duration === undefined ? undefined : parseDuration(duration);
}

export function targetOf({ secret, configMap = "", ...rest }: OutputSpec): Output & Pick<OutputSpec, "file" | "when"> {
  return { ...rest, ...namedIn({ secret, configMap }) };
}

function namedIn({
  secret,
  configMap = "",
}: {
  secret?: string;
  configMap?: string;
}): Pick<Reference, "kind" | "name"> {
  return secret === undefined ? { kind: "ConfigMap", name: configMap } : { kind: "Secret", name: secret };
}

/** What its pods read. A malformed template reads nothing. */
export function podInputs(spec: Workload): Reference[] {
  const template = shapeProblem(spec) ? {} : templateOf(spec);
  return template.spec ? referencesOf(template.spec).filter(isInputOf(template)) : [];
}

/** The inputs that are part of its revision. Its own outputs are not, or it would trigger itself. */
export function revisionInputs(spec: ErrandSpec): Reference[] {
  const { also = [], ignore = [] } = spec.triggers.onChange ?? {};
  const excluded = new Set([...ignore, ...(spec.outputs ?? [])].map((item) => inputLabel(namedIn(item))));
  const extra = also.map((item) => ({ ...namedIn(item), optional: true }));
  return [...podInputs(spec), ...extra].filter((input) => !excluded.has(inputLabel(input)));
}

function shapeProblem({ template, jobTemplate, script }: Workload): string | undefined {
  if (script) return scriptVolumesProblem(script) ?? podTemplateProblem(scriptTemplate(script), "spec.script");
  if (!jobTemplate) return podTemplateProblem(template, "spec.template");
  if (!isRecord(jobTemplate.spec)) return "spec.jobTemplate.spec is missing; put the Job's spec there";
  return podTemplateProblem(jobTemplate.spec.template, "spec.jobTemplate.spec.template");
}

/** Why no run of this spec could start. */
export function workProblem(spec: ErrandSpec): Reason | undefined {
  const message = shapeProblem(spec);
  if (message) return { reason: "InvalidTemplate", message };
  const indexes = indexCount(spec.parallel);
  if (indexes.kind === "invalid") return indexes.why;
  return checkParameterSpecs(spec.parameters ?? []) ?? tooManyInputs(spec) ?? tooLarge(spec, indexes.value);
}

function tooManyInputs(spec: ErrandSpec): Reason | undefined {
  const also = spec.triggers.onChange?.also?.map(namedIn) ?? [];
  const { size } = new Set([...podInputs(spec), ...also].map(inputLabel));
  if (size <= MAX_INPUTS) return undefined;
  const message = `${fieldOf(spec)} reads ${size} Secrets and ConfigMaps; the limit is ${MAX_INPUTS} inputs. Merge some`;
  return { reason: "TooManyInputs", message };
}

function tooLarge(spec: ErrandSpec, indexes: number): Reason | undefined {
  const attempts = indexes * spec.retry.maxAttempts;
  const limit = STATUS_BUDGET_BYTES - attempts * BYTES_PER_ATTEMPT;
  const bytes = Buffer.byteLength(JSON.stringify(spec));
  if (bytes <= limit) return undefined;
  const message =
    `The spec takes ${bytes} bytes; with up to ${attempts} attempts the limit is ${limit}, so that a run's status ` +
    "stays under 1 MiB. Move large text into a ConfigMap";
  return { reason: "SpecTooLarge", message };
}

/** Furiko's options and `${...}` variables as parameters and the kubelet's `$(...)`. */

import type { JobTemplate, Option } from "../../../api/furiko/resources.js";
import { evaluateOptions } from "../../../dialects/furiko/run/options.js";
import { fill, substitute, type Variables } from "../../../dialects/furiko/run/substitution.js";
import type { Container, EnvVar, PodSpec } from "../../../kube/objects.js";
import { own } from "../../../model/json.js";
import { mapContainers, mapTexts } from "../shared.js";

const DOWNWARD = { POD_NAME: "metadata.name", POD_NAMESPACE: "metadata.namespace" };

const DIFFERENCES: Variables = {
  "task.retry_index": "is now ERRAND_ATTEMPT, which counts from 1, not 0",
  "job.type": "is now ERRAND_CAUSE, which is Manual or Schedule",
  "job.uid": "is now the run's name",
  "jobconfig.uid": "is now the Errand's name",
};

export function variableName(name: string): string {
  return name.toUpperCase().replace(/\W/g, "_");
}

/** The text that an option gives for a value, or for none. */
function textOf(option: Option, value?: unknown): string {
  const evaluated = evaluateOptions([{ ...option, required: false }], { [option.name]: value });
  return (evaluated.kind === "ok" && own(evaluated.value, `option.${option.name}`)) || "";
}

export function parameterOf(option: Option, notes: string[]): object {
  const { type, label, required, bool, string, select, multi, date } = option;
  const name = `OPTION_${variableName(option.name)}`;
  const usual = textOf(option);
  if (usual.includes("${")) notes.push(`Variables in the value of ${name} are no longer replaced`);
  if (string?.trimSpaces) notes.push(`Spaces around the value of ${name} are no longer trimmed`);
  const common = { default: usual || undefined, required: required || undefined, description: label || undefined };
  if (type === "Bool") {
    const isPlain = !bool?.format || bool.format === "TrueFalse";
    return {
      name,
      ...(isPlain
        ? { type: "boolean" }
        : { type: "choice", values: [...new Set([textOf(option, true), textOf(option, false)])] }),
      ...common,
    };
  }
  if (select && !select.allowCustom) return { name, type: "choice", values: [...new Set(select.values)], ...common };
  if (multi?.delimiter === "," && !multi.allowCustom && !multi.values.join("").includes(",")) {
    return { name, type: "choices", values: [...new Set(multi.values)], ...common };
  }
  if (type === "Date" && !date?.format) return { name, type: "date", ...common };
  if (multi)
    notes.push(`${name} is now free text. Join its values with ${JSON.stringify(multi.delimiter ?? "")} yourself`);
  if (date) notes.push(`${name} is now free text. Give it in the format ${date.format}`);
  return { name, ...common };
}

/** `fixed` holds the values that are the same for every run. */
export function withNativeVariables(
  template: JobTemplate,
  options: readonly Option[],
  fixed: Variables,
  notes: string[],
): PodSpec {
  const { parallelism, maxAttempts = 1, taskTemplate } = template;
  const known = { "job.max_attempts": String(maxAttempts), ...fixed };
  const names: Variables = {
    ...Object.fromEntries(options.map(({ name }) => [`option.${name}`, `OPTION_${variableName(name)}`])),
    ...Object.fromEntries(
      Object.keys(parallelism?.withMatrix ?? {}).map((key) => [
        `task.index_matrix.${key}`,
        `ERRAND_MATRIX_${variableName(key)}`,
      ]),
    ),
    ...(parallelism?.withCount && { "task.index_num": "ERRAND_INDEX" }),
    ...(parallelism?.withKeys?.length && { "task.index_key": "ERRAND_KEY" }),
    ...Object.fromEntries(["jobconfig", "job", "task"].map((scope) => [`${scope}.namespace`, "POD_NAMESPACE"])),
    "jobconfig.uid": "ERRAND_NAME",
    "job.uid": "ERRAND_RUN",
    "job.name": "ERRAND_RUN",
    "job.type": "ERRAND_CAUSE",
    "task.name": "POD_NAME",
    "task.retry_index": "ERRAND_ATTEMPT",
  };
  const defaults = Object.fromEntries(options.map((option) => [`option.${option.name}`, textOf(option)]));

  return mapContainers(taskTemplate.pod.spec, (container): Container => {
    const used = new Set<string>();
    const toKubelet = (text: string): string =>
      text.replace(/(\$*)\$\{([^{}]*)\}/g, (whole, dollars: string, variable: string) => {
        const name = own(names, variable);
        if (!name) return whole;
        used.add(name);
        if (own(DIFFERENCES, variable)) notes.push(`\${${variable}} ${DIFFERENCES[variable]}`);
        // An odd dollar in front would escape the reference.
        return `${dollars}${dollars.length % 2 ? "$" : ""}$(${name})`;
      });
    const mapped = mapTexts(container, (text) => substitute(toKubelet(fill(text, known)), []));
    const image = container.image && substitute(container.image, [known, defaults]);
    if (container.image && fill(container.image, known).includes("${")) {
      notes.push(`An image cannot depend on a run, so container ${container.name} now always uses "${image}"`);
    }
    const downward = Object.entries(DOWNWARD).flatMap(([name, fieldPath]): EnvVar[] =>
      used.has(name) ? [{ name, valueFrom: { fieldRef: { fieldPath } } }] : [],
    );
    return { ...mapped, image, env: downward.length > 0 ? [...downward, ...(mapped.env ?? [])] : mapped.env };
  });
}

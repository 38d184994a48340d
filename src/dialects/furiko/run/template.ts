/** The checks on templates that a CRD cannot make. */

import { MAX_ATTEMPTS, MAX_TEMPLATE_BYTES } from "../../../api/furiko/limits.js";
import type { JobConfig, JobTemplate } from "../../../api/furiko/resources.js";
import { isRecord } from "../../../model/json.js";
import { type FieldError, fieldError } from "../../../model/result.js";
import { podTemplateProblem } from "../../../workload/pod-shape.js";
import { indexesOf, parallelismProblem } from "./indexes.js";
import { optionsProblem } from "./options.js";

export function templateProblem(template: JobTemplate | undefined, path: string): FieldError | undefined {
  if (!template) return fieldError(path, "is missing", " ");
  const { taskTemplate, parallelism, maxAttempts = 1 } = template;
  const podPath = `${path}.taskTemplate.pod`;
  const malformed = podTemplateProblem(taskTemplate.pod, podPath);
  if (malformed) return malformed;
  if (taskTemplate.pod.spec.restartPolicy === "Always")
    return fieldError(`${podPath}.spec.restartPolicy`, "cannot be Always", " ");
  if (Buffer.byteLength(JSON.stringify(taskTemplate.pod)) > MAX_TEMPLATE_BYTES) {
    return fieldError(podPath, `is over ${MAX_TEMPLATE_BYTES / 1024} KiB; move scripts and data to a ConfigMap`, " ");
  }
  const tooMany = parallelismProblem(parallelism);
  if (tooMany) return fieldError(`${path}.parallelism`, tooMany, " ");
  const attempts = indexesOf(parallelism).length * maxAttempts;
  return attempts > MAX_ATTEMPTS
    ? fieldError(
        `${path}.maxAttempts`,
        `allows ${attempts} attempts over all indexes, and a Job can have ${MAX_ATTEMPTS}`,
        " ",
      )
    : undefined;
}

/** Why no Job can be made from this JobConfig, whatever its option values. */
export function configProblem({ spec }: JobConfig): FieldError | undefined {
  const malformed = (["labels", "annotations"] as const).find((field) => {
    const map: unknown = spec?.template.metadata?.[field] ?? {};
    return !isRecord(map) || Object.values(map).some((value) => typeof value !== "string");
  });
  if (malformed)
    return fieldError(`spec.template.metadata.${malformed}`, "must be a map of strings; put its values in quotes", " ");
  return templateProblem(spec?.template.spec, "spec.template.spec") ?? optionsProblem(spec?.option?.options ?? []);
}

import { jobConfigSchema, jobSchema } from "../../api/furiko/crds.js";
import { MAX_CONFIG_NAME, MAX_JOB_NAME } from "../../api/furiko/limits.js";
import { type FurikoJob, type JobConfig, jobConfigs, jobs } from "../../api/furiko/resources.js";
import { scheduleOf } from "../../dialects/furiko/definition/schedule.js";
import { specProblem } from "../../dialects/furiko/definition/status.js";
import { cronSettingsOf } from "../../dialects/furiko/definition/timetable.js";
import { parseMap } from "../../dialects/furiko/document.js";
import { templateProblem } from "../../dialects/furiko/run/template.js";
import { errorOf, type FieldError, fieldError } from "../../model/result.js";
import type { ManifestKind } from "../manifest-kind.js";

function podAt(path: string): Record<string, string> {
  return { [`${path}.taskTemplate.pod.metadata`]: "ObjectMeta", [`${path}.taskTemplate.pod.spec`]: "PodSpec" };
}

function nameProblem(name: string, limit: number): FieldError | undefined {
  return name.length > limit ? fieldError("metadata.name", `must be at most ${limit} characters`) : undefined;
}

const config: ManifestKind<JobConfig> = {
  ...jobConfigs,
  schema: jobConfigSchema,
  embedded: { "spec.template.metadata": "ObjectMeta", ...podAt("spec.template.spec") },
  lenient: true,
  review(object, { now }) {
    const read = scheduleOf(object, cronSettingsOf(object), now);
    const problem = specProblem(object);
    const problems = [nameProblem(object.metadata.name, MAX_CONFIG_NAME), problem && errorOf(problem)];
    return read.kind === "ok"
      ? { problems, warnings: read.value.warnings }
      : { problems: [...problems, errorOf(read.why)] };
  },
};

const job: ManifestKind<FurikoJob> = {
  ...jobs,
  schema: jobSchema,
  embedded: podAt("spec.template"),
  lenient: true,
  review({ metadata, spec }) {
    const values = parseMap(spec?.optionValues ?? "");
    return {
      problems: [
        nameProblem(metadata.name, MAX_JOB_NAME),
        spec?.configName ? undefined : templateProblem(spec?.template, "spec.template"),
        values.kind === "invalid" ? fieldError("spec.optionValues", values.why.message) : undefined,
      ],
    };
  },
};

export const furikoKinds: readonly ManifestKind[] = [config, job];

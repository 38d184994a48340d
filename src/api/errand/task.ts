/** The fields that say what runs, which an Errand without steps and each step have in common. */
import { z } from "zod";
import type { JobSpec, ObjectMeta, PodTemplateSpec } from "../../kube/objects.js";
import { listSet, open, type Rule } from "../crd.js";
import { variableName, workloadList } from "./fields.js";
import { MAX_RESULTS } from "./limits.js";
import { script } from "./script.js";

export const task = {
  template: open<PodTemplateSpec>()
    .optional()
    .describe("The work as a pod template. Each attempt is one pod, with restartPolicy Never."),
  jobTemplate: open<{ metadata?: ObjectMeta; spec: JobSpec }>()
    .optional()
    .describe("The work as a batch/v1 Job template, for Indexed Jobs and Kueue. Kubernetes then does the retrying."),
  script: script.optional().describe("The work as a script, on a stock image."),
  restart: workloadList().optional().describe("The work as a rolling restart of these workloads. It has no pod."),
  results: listSet(z.array(variableName).min(1).max(MAX_RESULTS))
    .optional()
    .describe("Small values that are not secret. The task writes each to the file of its name in $ERRAND_RESULT."),
};

interface Combined {
  readonly jobTemplate?: unknown;
  readonly restart?: unknown;
  readonly parallel?: unknown;
  readonly outputs?: readonly unknown[];
  readonly results?: unknown;
}

/** `elsewhere` is where the outputs of parallel work can be written instead. */
export function combinationRules(elsewhere: string): Rule<Combined>[] {
  return [
    {
      rule: "!has(self.restart) || !(has(self.parallel) || has(self.outputs) || has(self.results))",
      message: "restart has no pod; remove parallel, outputs and results",
      holds: (self) => !self.restart || !(self.parallel ?? self.outputs ?? self.results),
    },
    {
      rule: "!has(self.jobTemplate) || !has(self.parallel)",
      message:
        "parallel does not apply to jobTemplate; remove it and set jobTemplate.spec.completions, or use template",
      holds: (self) => !self.jobTemplate || !self.parallel,
    },
    {
      rule: "!has(self.jobTemplate) || !has(self.outputs) || size(self.outputs) == 0",
      message: "outputs cannot be collected from jobTemplate; use template or script",
      holds: (self) => !self.jobTemplate || !self.outputs?.length,
    },
    {
      rule: "!has(self.jobTemplate) || !has(self.results)",
      message: "results cannot be collected from jobTemplate; use template or script",
      holds: (self) => !self.jobTemplate || !self.results,
    },
    {
      rule: "!has(self.parallel) || !has(self.outputs) || size(self.outputs) == 0",
      message: `outputs cannot be collected with parallel; write them in ${elsewhere} that runs after this one`,
      holds: (self) => !self.parallel || !self.outputs?.length,
    },
  ];
}

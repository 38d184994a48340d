import { z } from "zod";
import { DNS_LABEL } from "../../model/names.js";
import { listMap, listSet, matching, withRules } from "../crd.js";
import { exactlyOneOf, objectName, positiveDuration, variableName } from "./fields.js";
import { MAX_STEPS } from "./limits.js";
import { outputs } from "./outputs.js";
import { stepParallel } from "./parallel.js";
import { retry } from "./policies.js";
import { combinationRules, task } from "./task.js";

/** With more, the rules of 100 steps cost more than the API server allows a CRD. */
const MAX_OUTPUTS_PER_STEP = 8;

/** Short enough to leave the start of the run's name in a pod's. */
export const stepName = matching(
  `^${DNS_LABEL}$`,
  32,
  "must be a step's name: lower-case letters, digits and -, with a letter or digit at each end",
);

const timeouts = z.strictObject({
  pending: positiveDuration.optional().describe("How long an attempt may take to start running."),
  attempt: positiveDuration.optional().describe("How long one attempt may run."),
});

export const step = withRules(
  z.strictObject({
    name: stepName.describe("Unique among the steps. Its pods get it as ERRAND_STEP."),
    needs: listSet(z.array(stepName).max(MAX_STEPS))
      .optional()
      .describe(
        "The steps that must end first; [] starts it with the run. By default the one before it, and for Failure and Always all before it.",
      ),
    when: z
      .enum(["Success", "NoFailure", "Failure", "Always"])
      .optional()
      .describe(
        "Whether it runs if all that it needs succeeded (the default), if none failed, if any failed, or in any case.",
      ),
    undoes: listSet(z.array(stepName).max(MAX_STEPS))
      .optional()
      .describe(
        "For Failure and Always: the steps whose work it takes back, which a resume then runs again. [] for none.",
      ),
    if: variableName.optional().describe("A result or parameter: true runs the step, and false skips it."),
    ...task,
    outputs: outputs(MAX_OUTPUTS_PER_STEP),
    parallel: stepParallel.optional().describe("Splits the step into indexes, each with its own pods and retries."),
    retry: retry.optional().describe("Replaces the Errand's retry."),
    timeouts: timeouts.optional().describe("Each replaces the Errand's."),
  }),
  exactlyOneOf("template", "jobTemplate", "script", "restart"),
  {
    rule: "!has(self.jobTemplate) || !has(self.retry)",
    message: "retry does not apply to jobTemplate; remove it and set jobTemplate.spec.backoffLimit",
    holds: (self) => !self.jobTemplate || !self.retry,
  },
  {
    rule: "!has(self.undoes) || (has(self.when) && self.when in ['Failure', 'Always'])",
    message: "undoes is for a step with when: Failure or Always; set when, or remove undoes",
    holds: (self) => !self.undoes || self.when === "Failure" || self.when === "Always",
  },
  ...combinationRules("a step"),
);

// `errand check` and the operator find these faults too, and name the step.
export const steps = withRules(listMap(z.array(step).min(1).max(MAX_STEPS), "name"), {
  rule: "[self.map(s, s.name)].all(names, self.all(s, !has(s.needs) || s.needs.all(n, n != s.name && n in names)))",
  message: "needs must name other steps of this Errand; check the spelling",
});

export const workspace = z.strictObject({
  size: matching("^[1-9][0-9]*([.][0-9]+)?([KMGTP]i|[kMGTP])$", 16, "must be a size such as 500Mi or 10Gi").describe(
    "How much storage to ask for.",
  ),
  storageClassName: objectName.optional().describe("As in a PersistentVolumeClaim."),
  accessMode: z
    .enum(["ReadWriteOnce", "ReadWriteMany"])
    .optional()
    .describe("Under ReadWriteOnce, the default, pods that overlap are placed on one node."),
  release: z
    .enum(["WithRun", "OnSuccess"])
    .optional()
    .describe("By default it goes when its run is pruned. OnSuccess deletes it and the run's pods at once."),
});

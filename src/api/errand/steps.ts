import { z } from "zod";
import { DNS_LABEL } from "../../model/names.js";
import { countOf, listMap, listSet, mapOf, matching, withRules } from "../crd.js";
import { byteSize, objectName, positiveDuration, variableName } from "./fields.js";
import { MAX_PARAMETERS, MAX_STEP_NAME, MAX_STEPS } from "./limits.js";
import { outputs } from "./outputs.js";
import { stepParallel } from "./parallel.js";
import { approval, retry } from "./policies.js";
import { combinationRules, task } from "./task.js";

/** With more, the rules of 100 steps cost more than the API server allows a CRD. */
const MAX_OUTPUTS_PER_STEP = 8;

/** Short enough to leave the start of the run's name in a pod's. */
export const stepName = matching(
  `^${DNS_LABEL}$`,
  MAX_STEP_NAME,
  "must be a step's name: lower-case letters, digits and -, with a letter or digit at each end",
);

const timeouts = z.strictObject({
  pending: positiveDuration.optional().describe("How long an attempt may take to start running."),
  attempt: positiveDuration.optional().describe("How long one attempt may run."),
});

const argument = z.union(
  [z.int(), z.string().max(4096)],
  'must be text or a whole number; put quotes around values such as "3.10" and "true"',
);

const call = z.strictObject({
  name: objectName.describe("An Errand of this namespace."),
  parameters: mapOf(argument, MAX_PARAMETERS)
    .optional()
    .describe("Values for its parameters. $(NAME) stands for a parameter, a result, ERRAND_KEY or a matrix value."),
});

const stepApproval = approval.extend({
  expiresAfter: positiveDuration.optional().describe("The step fails unless it has begun by then. 24h by default."),
});

const WORK = ["template", "jobTemplate", "script", "restart", "errand"] as const;
const WORK_COUNT = countOf(WORK);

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
    allowFailure: z.boolean().optional().describe("Its failure counts as a success for its followers and for the run."),
    ...task,
    errand: call
      .optional()
      .describe("The work as a run of another Errand, whose results the step can declare as its own."),
    approval: stepApproval.optional().describe("The step waits until it is approved. With no work, it is a pause."),
    outputs: outputs(MAX_OUTPUTS_PER_STEP),
    parallel: stepParallel.optional().describe("Splits the step into indexes, each with its own pods and retries."),
    retry: retry.optional().describe("Replaces the Errand's retry."),
    timeouts: timeouts.optional().describe("Each replaces the Errand's."),
  }),
  {
    rule: `${WORK_COUNT} == 1 || (has(self.approval) && ${WORK_COUNT} == 0)`,
    message: "set exactly one of template, jobTemplate, script, restart and errand, or only approval for a pause",
    holds(self) {
      const count = WORK.filter((field) => self[field]).length;
      return count === 1 || (count === 0 && self.approval !== undefined);
    },
  },
  {
    rule: `${WORK_COUNT} > 0 || !(has(self.parallel) || has(self.outputs) || has(self.results) || has(self.retry) || has(self.timeouts))`,
    message: "a pause has no work; remove parallel, outputs, results, retry and timeouts",
    holds: (self) =>
      WORK.some((field) => self[field]) ||
      !(self.parallel ?? self.outputs ?? self.results ?? self.retry ?? self.timeouts),
  },
  {
    rule: "!has(self.errand) || !(has(self.retry) || has(self.outputs))",
    message: "an errand step has no retry or outputs; set them in the Errand that it calls",
    holds: (self) => !self.errand || !(self.retry ?? self.outputs),
  },
  {
    rule: "!has(self.approval) || !has(self.when) || !(self.when in ['Failure', 'Always'])",
    message: "a step with when: Failure or Always cannot wait for approval; remove one of them",
    holds: (self) => !self.approval || (self.when !== "Failure" && self.when !== "Always"),
  },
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
  {
    rule: "!has(self.approval) || !has(self.allowFailure) || !self.allowFailure",
    message: "allowFailure would let the run go on after a rejection; remove it, or move approval to a step before",
    holds: (self) => !self.approval || !self.allowFailure,
  },
  ...combinationRules("a step"),
);

// `errand check` and the operator find these faults too, and name the step.
export const steps = withRules(listMap(z.array(step).min(1).max(MAX_STEPS), "name"), {
  rule: "[self.map(s, s.name)].all(names, self.all(s, !has(s.needs) || s.needs.all(n, n != s.name && n in names)))",
  message: "needs must name other steps of this Errand; check the spelling",
});

export const workspace = z.strictObject({
  size: byteSize.describe("How much storage to ask for."),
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

import { z } from "zod";
import { dateTime, onEdit, type Rule, withRules } from "../crd.js";
import { choiceOrEmpty, jobTemplate, seconds } from "./template.js";

const startPolicy = z.object({
  concurrencyPolicy: choiceOrEmpty("Allow", "Forbid", "Enqueue")
    .optional()
    .describe("With configName, the default is the JobConfig's policy."),
  startAfter: dateTime.optional().describe("The earliest start."),
});

export const jobSpec = withRules(
  z.object({
    configName: z.string().max(253).optional().describe("The JobConfig to expand from. Cleared once that is done."),
    type: choiceOrEmpty("Adhoc", "Scheduled").default("Adhoc"),
    startPolicy: startPolicy.optional().describe("When the Job may start."),
    template: jobTemplate.optional().describe("What runs. With configName, the JobConfig's template replaces it."),
    optionValues: z.string().optional().describe("Values for the JobConfig's options: a JSON or YAML map, as text."),
    substitutions: z.record(z.string(), z.string()).optional().describe("Values by full variable name."),
    killTimestamp: dateTime.optional().describe("Kills the Job at this time."),
    ttlSecondsAfterFinished: seconds.optional().describe("Deletes the Job this long after it has finished."),
  }),
  {
    rule: "self.?configName.orValue('') != '' || has(self.template)",
    message: "set configName or template",
    holds: (self) => Boolean(self.configName || self.template),
  },
  {
    rule: "self.?configName.orValue('') != '' || !has(self.startPolicy) || self.startPolicy.?concurrencyPolicy.orValue('') != ''",
    message: "startPolicy.concurrencyPolicy is required without configName",
    holds: (self) => Boolean(self.configName || !self.startPolicy || self.startPolicy.concurrencyPolicy),
  },
);

const STATES = {
  // Until then the controller may still have to complete the spec.
  "is admitted": "(oldSelf.?status.startTime.hasValue() || oldSelf.?status.errand.admitted.hasValue())",
  "has started": "oldSelf.?status.startTime.hasValue()",
  "is killed": "(oldSelf.?status.phase.orValue('') in ['Killing', 'Killed'])",
};

/**
 * Furiko's CLI drops empty fields and rewrites times when it sends an object back, so neither counts as a change.
 * `orValue` would be shorter, but it hides a field's size from the API server's estimate of the cost.
 */
function fixed(state: keyof typeof STATES, field: string, empty: string, read = ""): Rule<unknown> {
  const value = (root: string): string =>
    `(${root}.?spec.${field}.hasValue() ? ${read}(${root}.spec.${field}) : ${empty})`;
  return {
    rule: `!${STATES[state]} || ${value("self")} == ${value("oldSelf")}`,
    message: `spec.${field} cannot be changed once the Job ${state}`,
  };
}

const FINAL = {
  configName: "''",
  type: "''",
  optionValues: "''",
  substitutions: "{}",
  "template.maxAttempts": "1",
  "template.retryDelaySeconds": "0",
  "template.parallelism.withCount": "0",
  "template.parallelism.withKeys": "[]",
  "template.parallelism.withMatrix": "{}",
  "template.parallelism.completionStrategy": "''",
};

/** The CLI also rewrites `taskTemplate`, so no rule guards that: the controller works from a copy. */
export const jobEdits: Rule<unknown> = onEdit(
  "(has(self.spec) && has(oldSelf.spec) && self.spec == oldSelf.spec)",
  "this field of the spec cannot be changed any more",
  [
    ...Object.entries(FINAL).map(([field, empty]) => fixed("is admitted", field, empty)),
    fixed("has started", "startPolicy.concurrencyPolicy", "''"),
    fixed("has started", "startPolicy.startAfter", "0", "int"),
  ],
);

/** A rule of its own, since `furiko kill` shows which field a refusal names. */
export const killEdits: Rule<unknown> = {
  ...fixed("is killed", "killTimestamp", "0", "int"),
  fieldPath: ".spec.killTimestamp",
};

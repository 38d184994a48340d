/** The spec of an Errand. Types describe it as the API server returns it, with defaults filled in. */
import { z } from "zod";
import { listSet, type Rule, withRules } from "../crd.js";
import { exactlyOneOf, positiveDuration } from "./fields.js";
import { MAX_ATTEMPTS_PER_RUN, MAX_OUTPUTS } from "./limits.js";
import { notify } from "./notify.js";
import { labelKey, type output, outputs } from "./outputs.js";
import { combinationsAtMost, indexesOf, parallel, type stepParallel } from "./parallel.js";
import { type parameter, parameters } from "./parameters.js";
import { approval, concurrency, DEFAULT_RETRY, history, retry, timeouts } from "./policies.js";
import type { script } from "./script.js";
import { type step, steps, workspace } from "./steps.js";
import { combinationRules, task } from "./task.js";
import { triggers } from "./triggers.js";
import { webhook } from "./webhook.js";

export type ErrandSpec = z.output<typeof errandFields>;
export type ParameterSpec = z.output<typeof parameter>;
export type ScriptSpec = z.output<typeof script>;
export type ParallelSpec = z.output<typeof stepParallel>;
export type StepSpec = z.output<typeof step>;
export type WorkspaceSpec = z.output<typeof workspace>;
export type OutputSpec = z.output<typeof output>;

const errandFields = z.strictObject({
  triggers: triggers.prefault({}).describe("When it runs: any mix. With none it runs only when asked."),
  concurrency: concurrency.prefault({}).describe("How runs share time with each other, whatever started them."),
  parameters: parameters.optional().describe("Values that a run can be given. Each becomes an environment variable."),
  template: task.template,
  jobTemplate: task.jobTemplate,
  script: task.script,
  restart: task.restart,
  steps: steps
    .optional()
    .describe("The work as several steps, each with its own work, a call of another Errand, or a pause."),
  workspace: workspace.optional().describe("A PersistentVolumeClaim for each run, mounted at $ERRAND_WORKSPACE."),
  parallel: parallel.optional().describe("Splits a run into indexes, each with its own pods and retries."),
  retry: retry.prefault({}).describe("What follows a failed attempt."),
  timeouts: timeouts.prefault({}).describe("How long each stage may take."),
  outputs: outputs(MAX_OUTPUTS),
  results: task.results,
  history: history.prefault({}).describe("Which finished runs are kept, with their pods and logs."),
  propagateLabels: listSet(z.array(labelKey).max(32))
    .optional()
    .describe("The keys of its own labels that its runs, pods, Jobs and workspaces get too. No part of the revision."),
  overdueAfter: positiveDuration
    .optional()
    .describe("Sets the condition Overdue when nothing succeeds for this long, unless it is suspended."),
  warnAfter: positiveDuration.optional().describe("A run that takes longer gets the condition Slow, and goes on."),
  approval: approval.optional().describe("Each run waits until it is approved. Needs the admission policy."),
  webhook: webhook.optional().describe("How a POST to the server's /hooks/SENDER/NAMESPACE/ERRAND becomes runs."),
  notify: notify.optional().describe("Which of the operator's channels are told of what."),
});

const jobRetriesItself: Rule<ErrandSpec> = {
  rule: `!has(self.jobTemplate) || (self.retry.maxAttempts == ${DEFAULT_RETRY.maxAttempts} && self.retry.delay == '${DEFAULT_RETRY.delay}' && self.retry.backoff == ${DEFAULT_RETRY.backoff}.0 && self.retry.maxDelay == '${DEFAULT_RETRY.maxDelay}' && !has(self.retry.exceptExitCodes) && !has(self.retry.disruptions))`,
  message: "retry does not apply to jobTemplate; remove it and set jobTemplate.spec.backoffLimit",
  holds: (self) => !self.jobTemplate || JSON.stringify(self.retry) === JSON.stringify(DEFAULT_RETRY),
};

const fewEnoughAttempts: Rule<ErrandSpec> = {
  rule: `!has(self.parallel) || (has(self.parallel.matrix) ? ${combinationsAtMost("self.parallel.matrix", "self.retry.maxAttempts", MAX_ATTEMPTS_PER_RUN)} : (has(self.parallel.count) ? self.parallel.count : has(self.parallel.keys) ? size(self.parallel.keys) : 1) * self.retry.maxAttempts <= ${MAX_ATTEMPTS_PER_RUN})`,
  message: `indexes times retry.maxAttempts must be at most ${MAX_ATTEMPTS_PER_RUN} attempts a run; lower one of them`,
  holds: (self) => !self.parallel || indexesOf(self.parallel) * self.retry.maxAttempts <= MAX_ATTEMPTS_PER_RUN,
};

export const errandSpec = withRules(
  errandFields,
  exactlyOneOf("template", "jobTemplate", "script", "restart", "steps"),
  jobRetriesItself,
  fewEnoughAttempts,
  ...combinationRules("a second errand"),
  {
    rule: "!has(self.steps) || !(has(self.parallel) || has(self.outputs) || has(self.results))",
    message: "with steps, move parallel, outputs and results into the step that they belong to",
    holds: (self) => !self.steps || !(self.parallel ?? self.outputs ?? self.results),
  },
);

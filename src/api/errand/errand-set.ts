import { z } from "zod";
import { withRules } from "../crd.js";
import { selector } from "./errand-policy.js";
import { labelValue, metadataMap } from "./outputs.js";
import { errandSpec } from "./spec.js";
import { condition, observedGeneration } from "./status.js";

export type SetSpec = z.output<typeof setSpec>;
export type SetStatus = z.output<typeof setStatus>;
export type SetTally = z.output<typeof tally>;
export type SetException = z.output<typeof exception>;

const memberMetadata = z.strictObject({
  labels: metadataMap(labelValue).optional().describe("Labels of each member. The set's own are not passed on."),
  annotations: metadataMap(z.string().max(4096)).optional().describe("Annotations of each member."),
});

export const setSpec = z.strictObject({
  namespaceSelector: withRules(selector, {
    rule: "(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",
    message:
      "an empty selector would match kube-system too. To mean every namespace, require that kubernetes.io/metadata.name Exists",
    holds: ({ matchLabels = {}, matchExpressions = [] }) =>
      Object.keys(matchLabels).length + matchExpressions.length > 0,
  }).describe("The namespaces that get a member, of those that the operator serves."),
  template: z
    .strictObject({
      metadata: memberMetadata.optional().describe("A member has the set's name."),
      spec: errandSpec.describe("An Errand's spec."),
    })
    .describe("The Errand that each of them gets."),
});

const exception = z.object({
  namespace: z.string(),
  state: z
    .enum(["Conflict", "Stalled", "Failing", "Pending", "Suspended"])
    .describe("Stalled and Failing both count as failing. Failing alone leaves the set Ready."),
  reason: z.string(),
  message: z.string(),
});

const tally = z.object({
  namespaces: z.int().describe("Those that match, and those that keep a member from when they did."),
  ready: z.int().describe("Members that are Ready, and neither failing nor suspended."),
  pending: z.int().describe("Members that are still to be written, or whose once or onChange is under way."),
  failing: z.int().describe("Members that are Stalled, Overdue or cannot be written, or whose last run failed."),
  suspended: z.int().describe("Members that a person or the set has suspended."),
  conflicts: z.int().describe("Namespaces in which another Errand has the name."),
  exceptions: z.array(exception).describe("The first ten that are not ready, worst first."),
});

export const setStatus = z.object({
  observedGeneration,
  conditions: z
    .array(condition)
    .optional()
    .describe("Stalled with a conflict or a stalled member, Reconciling while one is pending, and otherwise Ready."),
  ...tally.partial().shape,
  installs: z
    .array(tally.extend({ name: z.string().describe("Its system namespace.") }))
    .optional()
    .describe("The same for each install of the operator. The fields above are their sum."),
  createdIn: z
    .record(z.string(), z.array(z.string()))
    .optional()
    .describe("For each install, the UIDs of the namespaces that have had a member."),
});

import { z } from "zod";
import { listMap, withRules } from "../crd.js";
import { objectName, positiveDuration, time } from "./fields.js";
import { labelKey, labelValue, metadataMap } from "./outputs.js";
import { condition, observedGeneration } from "./status.js";

export type PolicySpec = z.output<typeof policySpec>;
export type PolicyStatus = z.output<typeof policyStatus>;

const requirement = withRules(
  z.strictObject({
    key: labelKey.describe("The label."),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]).describe("How it is compared."),
    values: z.array(labelValue).max(256).optional().describe("For In and NotIn."),
  }),
  {
    rule: "(has(self.values) && size(self.values) > 0) == (self.operator == 'In' || self.operator == 'NotIn')",
    message: "In and NotIn need values; Exists and DoesNotExist take none",
    holds: ({ operator, values = [] }) => values.length > 0 === (operator === "In" || operator === "NotIn"),
  },
);

export const selector = z.strictObject({
  matchLabels: metadataMap(labelValue).optional().describe("Labels that must all be there."),
  matchExpressions: z.array(requirement).max(32).optional().describe("Requirements that must all be met."),
});

const freeze = withRules(
  z.strictObject({
    name: objectName.describe("Shown to the runs that it holds."),
    from: time.optional().describe("When it begins."),
    until: time.optional().describe("When it ends."),
    cron: z.string().min(1).max(256).optional().describe("When it begins each time, as in a schedule."),
    duration: positiveDuration.optional().describe("How long it lasts each time."),
    timeZone: z.string().min(1).max(64).optional().describe("The IANA time zone of cron. UTC by default."),
  }),
  {
    rule: "has(self.cron) ? has(self.duration) && !has(self.from) && !has(self.until) : has(self.from) && has(self.until) && !has(self.duration) && !has(self.timeZone)",
    message: "set either from and until, or cron and duration with an optional timeZone",
    holds: ({ cron, duration, from, until, timeZone }) =>
      Boolean(cron ? duration && !from && !until : from && until && !duration && !timeZone),
  },
  {
    rule: "!has(self.from) || !has(self.until) || self.from < self.until",
    message: "from must be earlier than until",
    holds: ({ from, until }) => !from || !until || Date.parse(from) < Date.parse(until),
  },
);

export const policySpec = z.strictObject({
  namespaceSelector: selector.optional().describe("The namespaces that it applies in. All by default."),
  selector: selector.optional().describe("The errands that it applies to, of any dialect. All by default."),
  limit: z.int().min(1).optional().describe("How many runs may be active at once, among all of them."),
  freezes: listMap(z.array(freeze).max(64), "name").optional().describe("Times at which no run starts."),
});

export const policyStatus = z.object({
  observedGeneration,
  conditions: z.array(condition).optional().describe("Ready, unless a freeze cannot be read; and Frozen."),
  installs: z
    .array(
      z.object({
        name: z.string().describe("Its system namespace."),
        active: z.int().describe("Runs that hold a place."),
        queued: z.int().describe("Runs that wait only for a place."),
      }),
    )
    .optional()
    .describe("Each install of the operator counts the limit by itself."),
});

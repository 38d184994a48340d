import { z } from "zod";
import type { ObjectMeta } from "../../kube/objects.js";
import { dateTime, open, withRules } from "../crd.js";
import { options } from "./option.js";
import { jobTemplate } from "./template.js";

const concurrency = withRules(
  z.object({
    policy: z.enum(["Allow", "Forbid", "Enqueue"]).describe("What becomes of a Job when the limit is reached."),
    maxConcurrency: z.int().min(1).optional().describe("How many Jobs may be active at once. The default is 1."),
  }),
  {
    rule: "self.policy != 'Allow' || !has(self.maxConcurrency)",
    message: "maxConcurrency cannot be used with the policy Allow",
    holds: (self) => self.policy !== "Allow" || self.maxConcurrency === undefined,
  },
);

const expression = z.string().max(1024);

const cron = withRules(
  z.object({
    expression: expression.optional().describe("5 fields; 6 add the year at the end; 7 also add seconds in front."),
    expressions: z.array(expression).max(256).optional().describe("An instant that several match fires once."),
    timezone: z.string().optional().describe("An IANA name, or an offset such as UTC+08:00."),
  }),
  {
    rule: "(has(self.expression) && self.expression != '') != (has(self.expressions) && size(self.expressions) > 0)",
    message: "set exactly one of expression and expressions",
    holds: (self) => Boolean(self.expression) !== Boolean(self.expressions?.length),
  },
);

const schedule = z.object({
  cron,
  disabled: z.boolean().optional().describe("Stops the schedule. Jobs can still be created directly."),
  constraints: z
    .object({ notBefore: dateTime.optional(), notAfter: dateTime.optional() })
    .optional()
    .describe("Inclusive bounds on the scheduled instant."),
  lastUpdated: dateTime.optional().describe("No instant up to this time fires."),
});

export const jobConfigSpec = z.object({
  template: z
    .object({
      metadata: open<ObjectMeta>().optional().describe("Its labels and annotations are copied to each Job."),
      spec: jobTemplate,
    })
    .describe("What each Job runs."),
  concurrency: concurrency.describe("Limits the Jobs that are active at once."),
  schedule: schedule.optional().describe("Creates Jobs on a cron schedule."),
  option: z.object({ options: options.optional() }).optional().describe("The values that a Job can be given."),
});

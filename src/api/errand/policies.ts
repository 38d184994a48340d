import { z } from "zod";
import { listSet, matching, withRules } from "../crd.js";
import { byteSize, duration, positiveDuration } from "./fields.js";

const NAME_PART = "([a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+";

const lockName = matching(
  `^${NAME_PART}(([.]|-+)${NAME_PART})*$`,
  253,
  "must be a Kubernetes name: lower-case letters, digits, - and ., with a letter or digit at each end. $(NAME) stands for a parameter",
);

export const concurrency = z.strictObject({
  policy: z
    .enum(["Queue", "Skip", "Replace", "Allow"])
    .default("Queue")
    .describe("What a new run does when limit is reached: wait, be skipped, stop the oldest run, or start anyway."),
  limit: z.int().min(1).default(1).describe("How many of this errand's runs may be active at once."),
  maxQueued: z
    .int()
    .min(0)
    .default(20)
    .describe("Beyond this many waiting runs a new one is Skipped. once, onChange and after are never skipped."),
  locks: listSet(z.array(lockName).max(32))
    .optional()
    .describe(
      "Names shared by the namespace. One run holds a lock at a time, across retries and saving; others queue. $(NAME) stands for a parameter.",
    ),
});

export const DEFAULT_RETRY = { maxAttempts: 1, delay: "10s", backoff: 2, maxDelay: "5m" } as const;

const exitCodes = listSet(z.array(z.int().min(1).max(255)).max(255));

const outOfMemory = z.strictObject({
  factor: z
    .number()
    .min(1.1)
    .max(100)
    .optional()
    .describe("Multiplies the request and the limit each time. 2 by default."),
  max: byteSize.describe("The most memory that a container is given."),
});

const retryFields = z.strictObject({
  maxAttempts: z
    .int()
    .min(1)
    .max(50)
    .default(DEFAULT_RETRY.maxAttempts)
    .describe("Attempts for each index, the first included."),
  delay: duration.default(DEFAULT_RETRY.delay).describe("The wait before the second attempt."),
  backoff: z.number().min(1).max(100).default(DEFAULT_RETRY.backoff).describe("Multiplies the wait each time."),
  maxDelay: duration.default(DEFAULT_RETRY.maxDelay).describe("The longest wait."),
  exceptExitCodes: exitCodes.optional().describe("Exit codes that are not worth another attempt."),
  onExitCodes: exitCodes
    .optional()
    .describe("Only these exit codes get another attempt, besides evictions and outOfMemory."),
  outOfMemory: outOfMemory.optional().describe("Gives a container that ran out of memory more for its next attempt."),
  disruptions: z
    .int()
    .min(0)
    .max(50)
    .optional()
    .describe("How many evicted or preempted attempts of an index do not count against maxAttempts. 0 by default."),
});

export const retry = withRules(
  retryFields,
  {
    rule: "!has(self.onExitCodes) || !has(self.exceptExitCodes)",
    message: "set only one of onExitCodes and exceptExitCodes",
    holds: (self) => !self.onExitCodes || !self.exceptExitCodes,
  },
  {
    rule: "self.maxAttempts > 1 || !(has(self.onExitCodes) || has(self.outOfMemory))",
    message: "onExitCodes and outOfMemory need another attempt to use; set maxAttempts to 2 or more",
    holds: (self) => self.maxAttempts > 1 || !(self.onExitCodes ?? self.outOfMemory),
  },
);

export const timeouts = z.strictObject({
  queued: positiveDuration.optional().describe("How long a run may wait in the queue."),
  pending: positiveDuration.default("15m").describe("How long an attempt may take to start running."),
  attempt: positiveDuration.optional().describe("How long one attempt may run."),
  run: positiveDuration.optional().describe("How long a run may take once it has left the queue, retries included."),
});

const kept = z.int().min(0).default(3);

export const history = z.strictObject({
  succeeded: kept.describe("How many succeeded runs are kept."),
  failed: kept.describe("How many failed or canceled runs are kept."),
  skipped: kept.describe("How many skipped runs are kept."),
  ttl: duration.optional().describe("A finished run is deleted after this long, even within those counts."),
  logTail: z
    .int()
    .min(0)
    .max(1000)
    .optional()
    .describe("Keep this many last lines of each failed attempt in the run's status, for whoever may read runs."),
});

export const approval = z.strictObject({
  count: z
    .int()
    .min(1)
    .max(10)
    .optional()
    .describe("How many people, the requester aside, must approve. 1 by default."),
  expiresAfter: positiveDuration.optional().describe("A run that has not started by then is skipped. 24h by default."),
});

import { z } from "zod";
import { listMap, listSet, withRules } from "../crd.js";
import { duration, exactlyOneOf, fileName, objectName, time, workloadList } from "./fields.js";

const once = z.strictObject({
  key: z
    .string()
    .max(253)
    .default("")
    .describe("Change it to run again. The last 100 keys that succeeded are remembered, so a rollback reruns nothing."),
});

const inputs = z
  .array(
    withRules(
      z.strictObject({
        secret: objectName.optional().describe("The name of a Secret in this namespace."),
        configMap: objectName.optional().describe("The name of a ConfigMap in this namespace."),
      }),
      exactlyOneOf("secret", "configMap"),
    ),
  )
  .max(256);

const onChange = z.strictObject({
  debounce: duration
    .default("1s")
    .describe("Quiet time that merges a burst of changes. The wait is at most ten times this, and none at creation."),
  also: inputs.optional().describe("Inputs that the template does not mention."),
  ignore: inputs.optional().describe("Inputs whose changes start no run."),
});

const catchUp = z.strictObject({
  limit: z.int().min(0).max(1000).default(1).describe("How many of the newest missed slots still run."),
  within: duration.default("24h").describe("A slot missed longer ago than this does not run."),
});

const except = z.strictObject({
  dates: listSet(z.array(z.iso.date().meta({ pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}$" })).max(1000))
    .optional()
    .describe("Days such as 2027-12-24."),
  configMap: z
    .strictObject({
      name: objectName.describe("The name of a ConfigMap in this namespace."),
      key: fileName.describe("The key that holds the dates."),
    })
    .optional()
    .describe("More days, one a line. While it cannot be read, slots wait."),
});

const schedule = withRules(
  z.strictObject({
    cron: z
      .array(z.string().min(1).max(256))
      .min(1)
      .max(32)
      .describe(
        "Cron expressions; the schedule is their union. Five fields, or six with seconds first. @daily, L, W, # and H (stable for this namespace and name) work. @every 90m stands alone, and starts at notBefore or the Errand's creation.",
      ),
    timeZone: z.string().min(1).max(64).default("UTC").describe("An IANA time zone, such as Europe/Berlin."),
    notBefore: time.optional().describe("No slot before this time runs."),
    notAfter: time.optional().describe("No slot after this time runs."),
    except: except.optional().describe("Days, in timeZone, whose slots are skipped."),
    catchUp: catchUp.prefault({}).describe("Which slots still run after downtime. The rest are counted as missed."),
  }),
  {
    rule: "!has(self.notBefore) || !has(self.notAfter) || self.notBefore <= self.notAfter",
    message: "notBefore is later than notAfter; swap them or remove one",
    holds: ({ notBefore, notAfter }) => !notBefore || !notAfter || Date.parse(notBefore) <= Date.parse(notAfter),
  },
);

const upstream = z.strictObject({ errand: objectName.describe("The name of an Errand in this namespace.") });

export const triggers = z.strictObject({
  once: once
    .optional()
    .describe("Run until the key has succeeded; {} is enough. After a failure, again only on an edit or when asked."),
  onChange: onChange
    .optional()
    .describe("Run at creation, then whenever the work or a Secret or ConfigMap it reads changes; {} is enough."),
  schedule: schedule.optional().describe("Run at set times. Creating, editing or resuming never runs a past slot."),
  after: listMap(z.array(upstream).max(64), "errand").optional().describe("Run when any of these errands succeeds."),
  afterRollout: workloadList().optional().describe("Run each time a new pod template of one of these has rolled out."),
  suspendUntil: time.optional().describe("As suspend, until this time."),
  suspend: z
    .boolean()
    .default(false)
    .describe("Stops all triggers; asking still works. On resume a pending change runs, and past slots do not."),
});

/** What /api/v1 takes and gives. Requests are checked by these, and the OpenAPI document is made of them. */

import { z } from "zod";
import { listOf, named, runSummary, text, time, values } from "../client/run-schema.js";
import { PHASES } from "../client/words.js";

/** PostgreSQL cannot compare with a NUL. */
const searchText = text.max(512).regex(/^[^\0]*$/, "must not hold a NUL");
const wholeNumber = text.regex(/^\d{1,9}$/, "must be a whole number").transform(Number);
const yesOrNo = z.enum(["true", "false"]).transform((it) => it === "true");

export const StartRequest = z.strictObject({
  parameters: values.default({}),
  startAfter: time.optional().describe("The run stays queued until then."),
  note: text.optional().describe("Why, for people."),
  overrideFreeze: z.boolean().optional().describe("Start during a freeze. It needs the verb override."),
  complete: z
    .boolean()
    .optional()
    .describe("Refuse unless every parameter is given. A rerun then adds none of its own."),
});

export const RerunRequest = StartRequest.extend({
  resume: z.boolean().optional().describe("Carry on from it: what succeeded is not run again."),
  redo: z
    .array(text)
    .optional()
    .describe(
      "With resume: steps to run again although they succeeded. Needed, even if [], once a handler without undoes has started.",
    ),
});

export const StartHeaders = z.object({
  "idempotency-key": text.min(1).max(253).optional().describe("Requests with one key make one run."),
});

export const InDialect = z.object({
  dialect: searchText.optional().describe("errand, quarks, keptn or furiko."),
});

export const LogQuery = InDialect.extend({
  step: text.optional(),
  index: wholeNumber.optional(),
  attempt: wholeNumber.optional(),
  tail: wholeNumber.optional().describe("Only so many last lines of each container."),
  follow: yesOrNo.optional().describe("Go on until the run has finished."),
});

export const LogPageQuery = LogQuery.pick({ step: true, index: true, attempt: true }).extend({
  q: searchText.optional(),
  after: wholeNumber.optional(),
});

export const EventQuery = LogQuery.extend({
  logs: yesOrNo.or(z.literal("ifAllowed")).optional().describe("Send the logs too, or only with the verb logs."),
  errand: searchText.optional().describe("The run's errand, if known. A lost right to it then gives 403, and not 404."),
  longestLine: wholeNumber.optional().describe("Cut longer lines short."),
  feed: text.optional().describe("For the page of errand ui, which collects the events with short calls."),
});

export const InNamespace = z.object({ namespace: searchText.optional() });

export const HistoryQuery = InDialect.extend({
  ...InNamespace.shape,
  errand: searchText.optional(),
  since: time.optional().describe("Only runs that finished then or later."),
  until: time.optional().describe("Only runs that finished before then."),
  phase: z.enum(PHASES).optional(),
  by: searchText.optional().describe("Who asked."),
  q: searchText.optional().describe("Words in the names, the message, the parameters or the results."),
  after: text
    .regex(/^\d{1,14}_[-./a-z0-9]{1,400}$/, "must be the `next` of an earlier page")
    .optional()
    .describe("The `next` of the page before."),
  limit: wholeNumber.pipe(z.number().min(1).max(1000)).default(50),
});

const ErrandSummary = z.object({
  ...named,
  state: text,
  message: text.optional(),
  suspended: z.boolean(),
  active: z.int(),
  queued: z.int(),
  lastSuccessTime: time.optional(),
  nextScheduleTime: time.optional(),
});

export const Errand = ErrandSummary.extend({
  parameters: listOf(z.object({ name: text, type: text, required: z.boolean(), default: text.optional() })),
  runs: listOf(runSummary),
}).describe("As `errand get -o json` prints it. Fields may be added.");

export const Errands = z.object({ errands: listOf(ErrandSummary) });
export const Runs = z.object({ runs: listOf(runSummary).describe("Newest first.") });
export const Why = z.object({ ...named, last: listOf(text), now: listOf(text), next: listOf(text) });
const RedoChoice = z.object({
  handlers: listOf(text).describe("Those that have started and have no undoes. If there are any, a resume needs redo."),
  undone: listOf(text).describe("The steps that succeeded and run again in any case."),
  kept: listOf(text).describe("The other steps that succeeded, in whole or in part."),
});
export const Resuming = z.object({
  offer: z
    .object({ possible: z.boolean(), why: text.optional().describe("Why not."), redo: RedoChoice.optional() })
    .optional()
    .describe("Absent unless the run has failed or was canceled, and has steps or indexes."),
});
export const Progress = z.object({
  errand: Errand,
  progress: z.object({
    state: text,
    message: text.optional(),
    succeeded: z.boolean().optional().describe("Absent while a run is under way or may still follow."),
    unreached: z.literal(true).optional().describe("The chain stopped short of it."),
  }),
  withoutUpstreams: z.boolean().describe("The caller may not get the namespace's other errands, so they do not count."),
});
export const HistoryPage = z.object({ runs: listOf(runSummary), next: text.optional() });
export const Canceled = z.object({ canceled: z.boolean().describe("False if the run had already finished.") });
export const Approval = z.strictObject({ digest: text.min(1).max(64).describe("Of the proposal that was shown.") });
export const Proposal = z.object({
  digest: text,
  step: text.optional().describe("Absent if the whole run is to be approved."),
  results: values.optional().describe("For a step: what the steps that it needs have given."),
  parameters: values.describe("With their defaults, and without the secret ones."),
  work: z.unknown().describe("The part of the errand's spec that will run."),
  inputs: listOf(
    z.object({
      kind: z.enum(["Secret", "ConfigMap"]),
      name: text,
      exists: z.boolean(),
      writers: z.array(text).describe("The errands that write it."),
      data: values.optional().describe("Of a ConfigMap: the keys that the run reads."),
      binaryData: values.optional(),
    }),
  ).describe("The ConfigMaps that it reads, and the Secrets that errands write."),
});
export const Recorded = z.object({ recorded: z.literal(true) });
export const Failure = z.object({
  error: text.describe("What is wrong, and what to do about it."),
  hidden: z.literal(true).optional().describe("With 404: it may exist all the same, out of the caller's sight."),
});

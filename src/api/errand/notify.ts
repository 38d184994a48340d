import { z } from "zod";
import { listMap, listSet } from "../crd.js";
import { objectName } from "./fields.js";
import { DEFAULT_EVENTS } from "./limits.js";

const event = z.enum([
  "Started",
  "Succeeded",
  "Failed",
  "Overdue",
  "Missed",
  "Slow",
  "Skipped",
  "Canceled",
  "Recovered",
  "AwaitingApproval",
  "Stalled",
]);

export const notify = listMap(
  z
    .array(
      z.strictObject({
        channel: objectName.describe("One of the channels in the operator's --channels file."),
        events: listSet(z.array(event).min(1).max(event.options.length))
          .optional()
          .describe(`What the channel is told of. By default: ${DEFAULT_EVENTS.join(", ")}.`),
        parameters: z.boolean().optional().describe("Also send the parameters that a run was given, cut at 1 KiB."),
      }),
    )
    .max(8),
  "channel",
);

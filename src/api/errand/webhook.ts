import { z } from "zod";
import { mapOf, matching } from "../crd.js";
import { MAX_PARAMETERS, MAX_WEBHOOK_ITEMS } from "./limits.js";

const MAX_MATCHES = 32;

const pointer = matching(
  "^(/([^~]|~[01])*)?$",
  512,
  "must be a JSON pointer, such as /labels/pod. Write ~ as ~0, and a / inside a name as ~1",
);

export const webhook = z.strictObject({
  each: pointer
    .optional()
    .describe(
      `A list in the body. Each of its items, at most ${MAX_WEBHOOK_ITEMS}, gets a run, and pointers start at the item.`,
    ),
  // Untyped, because no other structural schema takes both a value and a list of them.
  match: mapOf(z.unknown(), MAX_MATCHES)
    .optional()
    .describe("For each JSON pointer or header:NAME, the value that it must have, or a list of those that it may."),
  parameters: mapOf(pointer, MAX_PARAMETERS).optional().describe("For each parameter, a JSON pointer to its value."),
  key: z
    .array(pointer)
    .min(1)
    .max(8)
    .optional()
    .describe("JSON pointers. Items that have the same values there make one run. By default, the delivery's ID."),
});

import { z } from "zod";
import { listMap, listSet, mapOf, withRules } from "../crd.js";
import { processText, variableName, word } from "./fields.js";
import { MAX_PARAMETERS, MAX_SECRET_PARAMETERS, MAX_VALUE_BYTES, MAX_VALUES_BYTES } from "./limits.js";

export const parameter = withRules(
  z.strictObject({
    name: variableName.describe("The environment variable that holds the value. Not ERRAND_* or TRACEPARENT."),
    type: z
      .enum(["string", "integer", "boolean", "choice", "choices", "date", "secret"])
      .default("string")
      .describe(
        "What a value must look like. choice is one of values; choices is any of them, joined by commas. A secret is sealed by the client.",
      ),
    // Untyped, because no other structural schema takes both `default: 3` and `default: true`.
    default: z
      .unknown()
      .optional()
      .describe("The value when a run gives none: text, a whole number, a boolean or, for choices, a list."),
    required: z.boolean().default(false).describe("A run fails unless it, or the default, gives a non-empty value."),
    pattern: z
      .string()
      .max(1024)
      .optional()
      .describe("An RE2 regular expression that the value must match. Use ^ and $ to match all of it."),
    values: listSet(z.array(word).min(1).max(256)).optional().describe("What choice and choices may be."),
    description: z.string().max(1024).optional().describe("Shown to whoever starts a run."),
  }),
  {
    rule: "has(self.values) == (self.type == 'choice' || self.type == 'choices')",
    message: "values goes with type choice or choices; set both or neither",
    holds: (self) => (self.values !== undefined) === (self.type === "choice" || self.type === "choices"),
  },
);

export const parameters = listMap(z.array(parameter).max(MAX_PARAMETERS), "name");

const LARGE_VALUES = "put large data in a ConfigMap or Secret and pass its name";

export const parameterValues = withRules(
  mapOf(processText(MAX_VALUE_BYTES, LARGE_VALUES), MAX_PARAMETERS),
  {
    rule: `self.map(name, size(bytes(self[name]))).sum() <= ${MAX_VALUES_BYTES}`,
    message: `must be at most ${MAX_VALUES_BYTES / 1024} KiB in all; ${LARGE_VALUES}`,
    holds: (self) => Buffer.byteLength(Object.values(self).join("")) <= MAX_VALUES_BYTES,
  },
  {
    rule: "self.all(name, size(name) <= 63)",
    message: "a parameter's name has at most 63 characters; use a name that the Errand declares",
    holds: (self) => Object.keys(self).every((key) => key.length <= 63),
  },
);

// The rule for a message would cost more than the API server allows.
const sealed = z
  .string()
  .max(2 * MAX_VALUE_BYTES)
  .regex(/^(sealed1|sealed2:\d{1,15}):[-\w]{108,}$/, "must be sealed; use errand run");

export const sealedValues = mapOf(sealed, MAX_SECRET_PARAMETERS);

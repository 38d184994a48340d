/** Kinds of field that several parts of the API share. */
import { z } from "zod";
import { DURATION_PATTERN } from "../../model/duration.js";
import { DNS_NAME } from "../../model/names.js";
import { ROLLOUT_KINDS } from "../../model/rollout.js";
import { countOf, listMap, matching, type Rule, withRules } from "../crd.js";
import { MAX_WORKLOADS } from "./limits.js";

export const objectName = matching(
  `^${DNS_NAME}$`,
  253,
  "must be a Kubernetes name: lower-case letters, digits, - and ., with a letter or digit at each end",
);

export const fileName = matching(
  "^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$",
  253,
  "must be a plain file name: letters, digits, -, _ and ., with no folder",
);

export const byteSize = matching(
  "^[1-9][0-9]*([.][0-9]+)?([KMGTP]i|[kMGTP])$",
  16,
  "must be a size such as 500Mi or 10Gi",
);

export const duration = matching(DURATION_PATTERN, 32, "must be a duration such as 500ms, 90s, 1h30m or 7d");

export const positiveDuration = withRules(duration, {
  rule: "self.matches('[1-9]')",
  message: "must be longer than zero; for no practical limit write a long one, such as 365d",
  holds: (self) => /[1-9]/.test(self),
});

// Kubernetes' own date-time check lets through forms that JavaScript cannot read.
export const time = z.iso.datetime({ offset: true }).meta({
  pattern: "^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$",
});

/** Text, or a whole number as YAML reads an unquoted `18`. A decimal is refused: `3.10` would arrive as 3.1. */
export const word = z.union(
  [
    z.int(),
    z
      .string()
      .max(253)
      .regex(/^[^\0]*$/, "must not contain a NUL character")
      .meta({ pattern: "^[^\\x00]*$" }),
  ],
  'must be text or a whole number; put quotes around values such as "3.10" and "true"',
);

export function exactlyOneOf<K extends string>(...fields: readonly K[]): Rule<Partial<Record<NoInfer<K>, unknown>>> {
  return {
    rule: `${countOf(fields)} == 1`,
    message: `set exactly one of ${fields.slice(0, -1).join(", ")} and ${fields.at(-1)}`,
    holds: (self) => fields.filter((field) => self[field] !== undefined).length === 1,
  };
}

/** Text that an environment variable or an argument can carry. */
export function processText(maxBytes: number, cure: string): z.ZodString {
  return withRules(
    // One over the limit in characters would hide the rule's message behind the API server's own.
    z.string().max(1.5 * maxBytes),
    {
      rule: `size(bytes(self)) <= ${maxBytes}`,
      message: `must be at most ${maxBytes / 1024} KiB; ${cure}`,
      holds: (self) => Buffer.byteLength(self) <= maxBytes,
    },
    {
      rule: "!self.contains('\\u0000')",
      message: "must not contain a NUL character; encode binary data, for example as base64",
      holds: (self) => !self.includes("\0"),
    },
  );
}

/** The name of a parameter or a result. */
export const variableName = withRules(
  matching(
    "^[A-Za-z_][A-Za-z0-9_]*$",
    63,
    "must be an environment variable's name: letters, digits and _, not starting with a digit",
  ),
  {
    rule: "!self.startsWith('ERRAND_') && self != 'TRACEPARENT'",
    message: "ERRAND_* and TRACEPARENT are set by the operator; choose another name",
    holds: (self) => !self.startsWith("ERRAND_") && self !== "TRACEPARENT",
  },
);

/** Workloads in the errand's namespace. */
export function workloadList(): z.ZodArray<typeof workloadRef> {
  return listMap(z.array(workloadRef).min(1).max(MAX_WORKLOADS), "kind", "name");
}

const workloadRef = z.strictObject({
  kind: z.enum(ROLLOUT_KINDS).describe("Its kind."),
  name: objectName.describe("Its name, in this namespace."),
});

import { z } from "zod";
import { MAX_INDEXES } from "../../model/pipeline.js";
import { listSet, type Rule, withRules } from "../crd.js";
import { exactlyOneOf, variableName, word } from "./fields.js";

const MAX_AXES = 10;

const words = listSet(z.array(word).min(1).max(MAX_INDEXES));

const matrix = withRules(
  z
    .record(z.string(), words)
    .refine((self) => Object.keys(self).length > 0, "must have at least 1 item")
    .refine((self) => Object.keys(self).length <= MAX_AXES, `must have at most ${MAX_AXES} items`)
    .meta({ minProperties: 1, maxProperties: MAX_AXES }),
  {
    rule: "self.all(name, name.matches('^[A-Za-z][A-Za-z0-9_]{0,62}$'))",
    message: "each name becomes ERRAND_MATRIX_<NAME>; use up to 63 letters, digits and _, starting with a letter",
    holds: (self) => Object.keys(self).every((name) => /^[A-Za-z][A-Za-z0-9_]{0,62}$/.test(name)),
  },
  {
    rule: "self.all(a, self.exists_one(b, a.upperAscii() == b.upperAscii()))",
    message: "two names differ only in case, so they would share a variable; rename one",
    holds: (self) => new Set(Object.keys(self).map((name) => name.toUpperCase())).size === Object.keys(self).length,
  },
);

const fields = z.strictObject({
  count: z.int().min(1).max(MAX_INDEXES).optional().describe("How many indexes. Each gets ERRAND_INDEX, from 0."),
  keys: words.optional().describe("One index for each key, which it gets as ERRAND_KEY."),
  matrix: matrix
    .optional()
    .describe(
      'One index for each combination, which it gets as ERRAND_MATRIX_<NAME>. Values are text or whole numbers: quote "3.10" and "true".',
    ),
  limit: z
    .int()
    .min(1)
    .optional()
    .describe("How many indexes run at once. By default all of them, or 10 of an errand step."),
  until: z
    .enum(["AllSucceed", "AnySucceeds"])
    .default("AllSucceed")
    .describe("Whether the run needs every index to succeed, or only one."),
  failFast: z
    .boolean()
    .optional()
    .describe("By default the other indexes are stopped once one has failed for good. With false they go on."),
});

/** CEL has no product, so this spells one out, in doubles because integers would overflow. */
export function combinationsAtMost(matrixPath: string, factor: string, limit: number): string {
  const axes = Array.from({ length: MAX_AXES }, (_, axis) => `(size(n) > ${axis} ? double(n[${axis}]) : 1.0)`);
  const sizes = `${matrixPath}.map(name, size(${matrixPath}[name]))`;
  return `[${sizes}].all(n, ${axes.join(" * ")} * double(${factor}) <= ${limit}.0)`;
}

export function indexesOf({ count, keys, matrix = {} }: z.output<typeof fields>): number {
  return count ?? keys?.length ?? Object.values(matrix).reduce((product, axis) => product * axis.length, 1);
}

const fewEnough: Rule<z.output<typeof fields>> = {
  rule: `!has(self.matrix) || ${combinationsAtMost("self.matrix", "1", MAX_INDEXES)}`,
  message: `matrix has more than ${MAX_INDEXES} combinations; remove values or split the errand`,
  holds: (self) => !self.matrix || indexesOf(self) <= MAX_INDEXES,
};

export const parallel = withRules(fields, exactlyOneOf("count", "keys", "matrix"), fewEnough);

export const stepParallel = withRules(
  fields.extend({
    keysFrom: variableName
      .optional()
      .describe("A result or parameter that holds the keys, one a line or as a JSON array."),
  }),
  exactlyOneOf("count", "keys", "matrix", "keysFrom"),
  fewEnough,
);

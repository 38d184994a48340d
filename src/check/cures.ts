/** What to tell someone whose value a schema has refused. */
import type { z } from "zod";
import { series } from "../client/words.js";
import { closest } from "../model/spelling.js";

/** `expected` is zod's name for a type. It never quotes the value. */
export function cureFor(expected: string, value: unknown): string {
  if (value === undefined) return "is missing";
  const unquote = typeof value === "string" ? ", without quotes" : "";
  if (expected === "string") return typeof value === "object" ? "must be text" : "must be text. Put it in quotes";
  if (expected === "array") return "must be a list. Put it in [ ], or start each item with -";
  if (expected === "boolean") return `must be true or false${unquote}`;
  if (expected === "int" || expected === "number")
    return `must be a ${expected === "int" ? "whole " : ""}number${unquote}`;
  return value === true ? "must be an object. To switch it on, write {}" : "must be an object with fields";
}

export function cureForIssue(issue: z.core.$ZodIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return cureFor(issue.expected, issue.input);
    case "invalid_value": {
      const values = issue.values.map(String).filter(Boolean);
      const meant = closest(String(issue.input), values);
      return meant ? `unknown value. Did you mean ${meant}?` : `must be ${series(values, "or")}`;
    }
    case "too_small":
    case "too_big": {
      const bound = issue.code === "too_small" ? `at least ${issue.minimum}` : `at most ${issue.maximum}`;
      return issue.origin === "string"
        ? `must have ${bound} characters`
        : issue.origin === "array"
          ? `must have ${bound} items`
          : `must be ${bound}`;
    }
    default:
      return issue.code === "invalid_format" && issue.format === "datetime"
        ? "must be a time such as 2027-01-31T09:00:00Z"
        : issue.message;
  }
}

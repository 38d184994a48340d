/** Parameters: checking their declarations, and turning what a run gives into values. Messages never quote a value. */

import {
  MAX_PARAMETERS,
  MAX_SECRET_PARAMETERS,
  MAX_VALUE_BYTES,
  MAX_VALUES_BYTES,
} from "../../../api/errand/limits.js";
import type { ParameterSpec } from "../../../api/errand/spec.js";
import { own } from "../../../model/json.js";
import { because, fieldError, invalid, ok, type Reason, type Result, truncate } from "../../../model/result.js";
import { isRfc3339 } from "../../../model/time.js";
import { compileCost, MAX_COMPILE_COST, MAX_MATCH_COST, matches, programSize, syntaxError } from "./pattern.js";

const REASON = "InvalidParameter";
const LONGEST_LIST = 512;

/** The first fault in the declarations that the API server cannot see. */
export function checkParameterSpecs(specs: readonly ParameterSpec[]): Reason | undefined {
  let cost = 0;
  const checkValue = valueChecker();
  for (const [position, spec] of specs.entries()) {
    const fault = (field: string, problem: string): Reason =>
      because(REASON, fieldError(`spec.parameters[${position}].${field}`, problem));
    if (spec.pattern !== undefined) {
      cost += compileCost(spec.pattern);
      if (cost > MAX_COMPILE_COST) {
        return fault("pattern", "this errand's patterns are too large to check quickly; use + or * for counts in {}");
      }
      const error = syntaxError(spec.pattern);
      if (error) return fault("pattern", `${error}; write RE2 syntax, which has no look-around or back-references`);
    }
    if (spec.type === "choices" && spec.values?.some((value) => /^$|,/.test(String(value)))) {
      return fault("values", "choices are joined by commas, so none may be empty or hold a comma");
    }
    if (spec.type === "secret" && spec.default !== undefined)
      return fault("default", "a secret has no default, which anyone could read; mount a Secret instead");
    if (specs.slice(0, position + 1).filter(({ type }) => type === "secret").length > MAX_SECRET_PARAMETERS)
      return fault("type", `an errand can have at most ${MAX_SECRET_PARAMETERS} secret parameters`);
    const fallback = defaultOf(spec);
    if (fallback === undefined) {
      return fault("default", 'must be text, a whole number or a boolean; put quotes around a value such as "3.10"');
    }
    const problem = fallback === "" ? undefined : checkValue(spec, fallback);
    if (problem) return fault("default", problem);
  }
  return undefined;
}

/** Every declared parameter gets a value: the given one, else its default, else the empty string. */
export function resolveParameters(
  specs: readonly ParameterSpec[],
  given: Record<string, string>,
): Result<{ values: Record<string, string>; allDefault: boolean }> {
  const why = checkParameterSpecs(specs);
  if (why) return { kind: "invalid", why };
  const asked = Object.keys(given);
  if (asked.length > MAX_PARAMETERS) return invalid(REASON, `a run can be given at most ${MAX_PARAMETERS} parameters`);
  const names = specs.map((spec) => spec.name);
  const unknown = asked.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const declared = names.length > 0 ? list(names) : "no parameters";
    return invalid(REASON, `unknown parameter ${list([unknown])}; this errand takes ${declared}`);
  }
  const checkValue = valueChecker();
  const values: [string, string][] = [];
  let allDefault = true;
  for (const spec of specs) {
    const fallback = defaultOf(spec) ?? "";
    const value = valueFor(spec, given);
    const refusal = (problem: string): Result<never> => ({
      ...invalid(REASON, `parameter ${spec.name} ${problem}`),
      parameter: spec.name,
    });
    if (value === "" && spec.required) return refusal("is required; give it a value");
    // Where there is a default, an empty value is checked like any other, or it would slip past the pattern.
    const problem = value === "" && fallback === "" ? undefined : checkValue(spec, value);
    if (problem) return refusal(problem);
    values.push([spec.name, value]);
    allDefault &&= value === fallback;
  }
  return ok({ values: Object.fromEntries(values), allDefault });
}

/** As `resolveParameters` gives them, but unchecked. */
export function valuesOf(specs: readonly ParameterSpec[], given: Record<string, string>): Record<string, string> {
  return Object.fromEntries(specs.map((spec) => [spec.name, valueFor(spec, given)]));
}

function valueFor(spec: ParameterSpec, given: Record<string, string>): string {
  return spelt(spec.type, own(given, spec.name) ?? defaultOf(spec) ?? "");
}

/** The default as a run gets it: empty if there is none, and undefined if it cannot be a value. */
export function defaultOf({ type, default: value }: ParameterSpec): string | undefined {
  const parts: unknown[] = type === "choices" && Array.isArray(value) ? value : [value ?? ""];
  const exact = parts.every((part) => ["string", "boolean"].includes(typeof part) || Number.isSafeInteger(part));
  return exact ? spelt(type, parts.join(",")) : undefined;
}

/** A boolean may be typed `True` or `TRUE`, but a task gets only the lower-case form. */
function spelt(type: ParameterSpec["type"], value: string): string {
  return type === "boolean" ? value.toLowerCase() : value;
}

/** Checks the values of one run in turn, and holds them to the limits they share. */
function valueChecker(): (spec: ParameterSpec, value: string) => string | undefined {
  let bytes = 0;
  let matchCost = 0;
  return (spec, value) => {
    const size = Buffer.byteLength(value);
    bytes += size;
    if (size > MAX_VALUE_BYTES) return `is over the limit of ${MAX_VALUE_BYTES / 1024} KiB a value`;
    if (bytes > MAX_VALUES_BYTES) return `takes the values over the limit of ${MAX_VALUES_BYTES / 1024} KiB in all`;
    if (value.includes("\0")) return "must not contain a NUL character";
    const problem = typeProblem(spec, value);
    const { pattern } = spec;
    if (problem || pattern === undefined) return problem;
    matchCost += programSize(pattern) * value.length;
    if (matchCost > MAX_MATCH_COST) return "is too long to check against its pattern quickly; shorten one of them";
    return matches({ pattern, value }) ? undefined : `must match the pattern ${pattern}`;
  };
}

function typeProblem({ type, values = [] }: ParameterSpec, value: string): string | undefined {
  const allowed = values.map(String);
  switch (type) {
    case "string":
    case "secret":
      return undefined;
    case "integer":
      return isInteger(value) ? undefined : "must be a whole number of at most 64 bits, with no leading zeros";
    case "boolean":
      return value === "true" || value === "false" ? undefined : "must be true or false";
    case "choice":
      return allowed.includes(value) ? undefined : `must be one of ${list(allowed)}`;
    case "choices": {
      const chosen = value === "" ? [] : value.split(",");
      const valid = new Set(chosen).size === chosen.length && chosen.every((choice) => allowed.includes(choice));
      return valid ? undefined : `must be some of ${list(allowed)}, each at most once, joined by commas`;
    }
    case "date":
      return isDate(value) ? undefined : "must be a date such as 2027-01-31, or a time such as 2027-01-31T09:00:00Z";
  }
}

/** A shell reads a leading zero as octal. */
function isInteger(text: string): boolean {
  return /^(0|-?[1-9]\d{0,18})$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);
}

function isDate(text: string): boolean {
  return isRfc3339(text) || isRfc3339(`${text}T00:00:00Z`);
}

function list(items: readonly string[]): string {
  const text = items.map((item) => JSON.stringify(item)).join(", ");
  return text.length > LONGEST_LIST ? `${truncate(text, LONGEST_LIST)}...` : text;
}

/** Turns a JobConfig's options and a Job's values into variables. No message quotes a value. */

import type { Option } from "../../../api/furiko/resources.js";
import { canonicalJson, own } from "../../../model/json.js";
import { shortHash } from "../../../model/names.js";
import { type FieldError, fieldError, invalid, ok, type Result } from "../../../model/result.js";
import type { Variables } from "./substitution.js";

type Evaluate = (option: Option, given: unknown) => Result<string>;

const REASON = "InvalidOption";
const MISSING = invalid(REASON, "is required; give it a value, or a default in the JobConfig");
const NOT_TEXT = invalid(REASON, "must be a string; put it in quotes");

function present({ required }: Option, text: string): Result<string> {
  return required && text === "" ? MISSING : ok(text);
}

function notListed(values: readonly string[]): Result<never> {
  return invalid(REASON, `must be among ${values.slice(0, 20).join(", ")}${values.length > 20 ? ", ..." : ""}`);
}

const evaluators: Readonly<Record<Option["type"], Evaluate>> = {
  Bool({ bool = {} }, given = bool.default ?? false) {
    if (typeof given !== "boolean") return invalid(REASON, "must be true or false, without quotes");
    if (bool.format === "Custom") return ok((given ? bool.trueVal : bool.falseVal) ?? "");
    if (bool.format === "YesNo") return ok(given ? "yes" : "no");
    return ok(String(bool.format === "OneZero" ? Number(given) : given));
  },
  String(option, given = option.string?.default ?? "") {
    return typeof given === "string" ? present(option, option.string?.trimSpaces ? given.trim() : given) : NOT_TEXT;
  },
  Select(option, given = option.select?.default ?? "") {
    if (typeof given !== "string") return NOT_TEXT;
    const { values = [], allowCustom = false } = option.select ?? {};
    return given === "" || allowCustom || values.includes(given) ? present(option, given) : notListed(values);
  },
  Multi(option, given = []) {
    if (!Array.isArray(given) || !given.every((item) => typeof item === "string" && item !== "")) {
      return invalid(REASON, "must be a list of strings, none of them empty");
    }
    const { values = [], allowCustom = false, delimiter = "" } = option.multi ?? {};
    const chosen: readonly string[] = given.length > 0 ? given : (option.multi?.default ?? []);
    if (!allowCustom && !chosen.every((item) => values.includes(item))) return notListed(values);
    return present(option, chosen.join(delimiter));
  },
  Date(option, given = "") {
    if (given === "") return present(option, given);
    const text = typeof given === "string" ? formatDate(given, option.date?.format) : undefined;
    return text === undefined ? invalid(REASON, "must be a time such as 2027-01-01T00:00:00Z") : ok(text);
  },
};

export function evaluateOptions(
  options: readonly Option[],
  values: Readonly<Record<string, unknown>>,
): Result<Variables> {
  const variables: Record<string, string> = {};
  for (const option of options) {
    const result = evaluators[option.type](option, own(values, option.name) ?? undefined);
    if (result.kind === "invalid")
      return { ...invalid(REASON, `option ${option.name} ${result.why.message}`), parameter: option.name };
    variables[`option.${option.name}`] = result.value;
  }
  return ok(variables);
}

/** The one rule about options that the CRD cannot check. */
export function optionsProblem(options: readonly Option[]): FieldError | undefined {
  const position = options.findIndex(({ multi }) => multi?.default?.some((item) => !multi.values.includes(item)));
  return position < 0
    ? undefined
    : fieldError(`spec.option.options[${position}].multi.default`, "must hold only items of values", " ");
}

/** The same for the same options, whatever their order and labels. */
export function optionsDigest(options: readonly Option[]): string {
  const definitions = options.map((option) => canonicalJson({ ...option, label: undefined }));
  return shortHash(definitions.sort().join(), 16);
}

import moment from "moment";
import { isRfc3339 } from "../../../model/time.js";

const DEFAULT_FORMAT = "YYYY-MM-DDTHH:mm:ssZ";

/** Literals and `HH` are matched only so that they are passed over. */
const QUIRKS = /\[[^[]*\]|HH|(S+|Hmm(?:ss)?)|(kk?)/g;

/** Formats an RFC 3339 time in its own offset. Where Furiko departs from Moment, so does this. */
function formatDate(text: string, format: string | undefined): string | undefined {
  if (!isRfc3339(text)) return undefined;
  const date = moment.parseZone(text, moment.ISO_8601, true);
  if (!date.isValid()) return undefined;
  return date.format(
    (format || DEFAULT_FORMAT).replace(QUIRKS, (token, literal?: string, hourFromOne?: string) => {
      if (hourFromOne) return `[${String(date.hour() + 1).padStart(token.length, "0")}]`;
      return literal ? `[${literal}]` : token;
    }),
  );
}

/** How an output file becomes the content of Secrets. No message holds any of a file's values. */

import type { OutputFile } from "../../../api/quarks/frozen-work.js";
import { isRecord, parseJson } from "../../../model/json.js";
import { type Collected, isDataKey, KEY_RULE } from "../../../model/output.js";
import type { ReasonName } from "../../../model/reasons.js";
import { invalid, ok, type Result } from "../../../model/result.js";
import { decodeText } from "../../../model/text.js";
import { collectedPath, OUTPUT_FOLDER } from "../run/job.js";
import { asSubdomain } from "../run/names.js";

export const OUTPUT_MISSING = "OutputMissing";

export interface SecretContent {
  readonly from: OutputFile;
  /** Of the Secret, less any version. */
  readonly name: string;
  /** In base64. */
  readonly data: Readonly<Record<string, string>>;
}

export function contentsOf(file: OutputFile, collected: Collected): Result<SecretContent[]> {
  const path = collectedPath(file);
  const problem = collected.problems.find((it) => it.path === path);
  if (problem) return refuse(file, problem.tooLarge ? "OutputTooLarge" : "OutputMalformed", problem.message);
  const bytes = collected.files.get(path);
  if (!bytes) return refuse(file, OUTPUT_MISSING, "there is no such file. Write it, or remove it from outputMap.");
  const text = decodeText(bytes);
  const contents = text.kind === "ok" ? parse(file, text.value) : text;
  return contents.kind === "ok" ? contents : refuse(file, "OutputMalformed", contents.why.message);
}

export function refuse({ container, file }: OutputFile, reason: ReasonName, message: string): Result<never> {
  return invalid(reason, `${OUTPUT_FOLDER}${file} of container ${container}: ${message}`);
}

function parse(file: OutputFile, text: string): Result<SecretContent[]> {
  const members = stringsIn(text, "the file");
  if (members.kind !== "ok") return members;
  const parts = file.fanOut
    ? members.value.map(([key, value]) => ({
        name: `${file.name}-${key}`,
        pairs: stringsIn(value, `with fan-out, the text in ${shown(key)}`),
      }))
    : [{ name: file.name, pairs: members }];
  const contents: SecretContent[] = [];
  for (const { name, pairs } of parts) {
    if (pairs.kind !== "ok") return pairs;
    if (!pairs.value.every(([key]) => isDataKey(key))) return malformed(`a key is not valid: ${KEY_RULE}. Rename it.`);
    const data = Object.fromEntries(pairs.value.map(([key, value]) => [key, Buffer.from(value).toString("base64")]));
    contents.push({ from: file, name: asSubdomain(name), data });
  }
  return ok(contents);
}

/** The members of one JSON object. Null reads as the empty value, as it does in Go. */
function stringsIn(json: string, subject: string): Result<[string, string][]> {
  const parsed = parseJson(json);
  const object = parsed === null ? {} : parsed;
  if (!isRecord(object)) return malformed(`${subject} must be one JSON object, as in {"key": "value"}.`);
  const pairs: [string, string][] = [];
  for (const [key, given] of Object.entries(object)) {
    const value = given ?? "";
    if (typeof value !== "string") return malformed(`the value of ${shown(key)} must be a string. Put it in quotes.`);
    pairs.push([key, value]);
  }
  return ok(pairs);
}

function shown(key: string): string {
  return isDataKey(key) ? `key ${key}` : "a key";
}

function malformed(message: string): Result<never> {
  return invalid("OutputMalformed", message);
}

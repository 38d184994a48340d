/** `--params-file`. No message quotes a value. */

import { existsSync } from "node:fs";
import { parseDocuments } from "../../check/documents.js";
import { orRefuse, UserError } from "../../client/errors.js";
import type { Values } from "../../client/types.js";
import { envPairs } from "../../errand/outputs/env.js";
import { lineAt, Malformed } from "../../errand/outputs/pair.js";
import { isRecord } from "../../model/json.js";
import { invalid, ok, type Result } from "../../model/result.js";
import { MAX_PARAMETERS_MIB, requireText, shownName } from "./read.js";

const ONE_VALUE = "For a file that holds one value, use --parameter-file NAME=FILE";
/** Because of its `=`, a token would be read as a `.env` line, and an error would then print it as the name. */
const BASE64_TOKEN = /^(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/]{15,}={1,2}$/;

export async function readParameters(path: string): Promise<Values> {
  if (/^\w+=/.test(path) && !existsSync(path))
    throw new UserError(`--params-file takes only a file's name. ${ONE_VALUE}`);
  return orRefuse(parseParameters(await requireText(path, MAX_PARAMETERS_MIB), shownName(path)));
}

/** Values stay as they were typed, so `3.10`, `007` and `no` do not turn into something else. */
export function parseParameters(text: string, file: string): Result<Values> {
  const refuse = (line: number, problem: string): Result<never> =>
    invalid("InvalidParameters", `${file}:${line}: ${problem}`);
  if (BASE64_TOKEN.test(text.trim())) return refuse(1, `it looks like a token. ${ONE_VALUE}`);
  const first = text.split("\n").find((line) => !/^\s*(#|$)/.test(line)) ?? "";
  return /^\s*(export\s+)?[\w.-]+\s*=/.test(first) ? fromEnv(text, refuse) : fromYaml(text, refuse);
}

type Refuse = (line: number, problem: string) => Result<never>;

function fromEnv(text: string, refuse: Refuse): Result<Values> {
  const values = new Map<string, string>();
  try {
    for (const { key, value, offset } of envPairs(text)) {
      if (values.has(key)) return refuse(lineAt(text, offset), `the key ${key} is here twice. Remove one`);
      values.set(key, value);
    }
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    return refuse(lineAt(text, error.offset), error.message);
  }
  return ok(Object.fromEntries(values));
}

function fromYaml(text: string, refuse: Refuse): Result<Values> {
  const [document, extra] = parseDocuments(text, { asTyped: true });
  // A failed export leaves an empty file, and the run must not go ahead on defaults.
  if (!document) return refuse(1, "it is empty. For no parameters, write {}");
  if (document.kind === "malformed") return refuse(document.at.line, document.message);
  if (extra)
    return refuse((extra.kind === "value" ? extra.locate([]) : extra.at).line, "a second document begins. Keep one");
  if (!isRecord(document.value))
    return refuse(document.locate([]).line, `write each parameter as NAME: value, or as NAME=value. ${ONE_VALUE}`);
  const values: [string, string][] = [];
  for (const [name, value] of Object.entries(document.value)) {
    const parts: unknown[] = [value].flat();
    const { line } = document.locate([name]);
    if (value === null)
      return refuse(line, `${name} has no value. Give one, write "", or remove it to get its default`);
    if (parts.some((part) => typeof part !== "string"))
      return refuse(line, `${name} must be text or a list of choices. Put JSON in quotes`);
    if (Array.isArray(value) && parts.join("").includes(","))
      return refuse(line, `no choice of ${name} can hold a comma`);
    values.push([name, parts.join(",")]);
  }
  return ok(Object.fromEntries(values));
}

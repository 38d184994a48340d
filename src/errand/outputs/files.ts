/** Where a native errand's outputs lie in its pod, and how their files become keys. */
import type { PodSpec } from "../../kube/objects.js";
import {
  type Collected,
  isDataKey,
  KEY_RULE,
  MAX_OUTPUT_BYTES,
  MAX_OUTPUT_ENTRIES,
  overTheLimit,
  totalBytes,
} from "../../model/output.js";
import type { ReasonName } from "../../model/reasons.js";
import { invalid, ok, type Result } from "../../model/result.js";
import { decodeText } from "../../model/text.js";
import type { CollectorOptions } from "../../workload/collector.js";
import { envPairs } from "./env.js";
import { jsonPairs } from "./json.js";
import { lineAt, Malformed, type Pair } from "./pair.js";
import { RESULTS_FOLDER } from "./results.js";

interface OutputSource {
  readonly name: string;
  readonly file?: string;
}

interface KeyOptions {
  readonly withholdsNames?: boolean;
  /** For a run that release 1 froze, where no doubt refused a value. */
  readonly storesAsWritten?: boolean;
}

type OutputData = Map<string, Uint8Array>;

const LONGEST_PATH_SHOWN = 300;
const LINES_SHOWN = 5;

export const OUTPUT_VOLUME = { name: "errand-output", mountPath: "/errand/output", variable: "ERRAND_OUTPUT" };

/** One volume at $ERRAND_OUTPUT in every container. */
export function collectorOptionsFor(
  spec: PodSpec,
  outputs: readonly OutputSource[],
  hasResults = false,
): CollectorOptions {
  const containers = [...(spec.initContainers ?? []), ...spec.containers].map(({ name }) => name);
  return {
    volumes: [{ ...OUTPUT_VOLUME, containers }],
    paths: outputs.filter(({ file }) => file !== undefined).map(pathOf),
    folders: [...outputs.filter(({ file }) => file === undefined).map(pathOf), ...(hasResults ? [RESULTS_FOLDER] : [])],
  };
}

/**
 * All of an output's keys, or why there are none. It adds to `warnings` where a value may not be what its writer meant.
 * No message holds any of a file's content, nor, with `withholdsNames`, a name that the task chose.
 */
export function keysOf(
  output: OutputSource,
  collected: Collected,
  warnings: string[] = [],
  { withholdsNames = false, storesAsWritten = false }: KeyOptions = {},
): Result<OutputData> {
  const path = pathOf(output);
  const named = (file: string): string => (withholdsNames && file !== path ? `${path}/(name withheld)` : file);
  const problem = collected.problems.find((it) => it.path === path || it.path.startsWith(`${path}/`));
  if (problem)
    return fail(problem.tooLarge ? "OutputTooLarge" : "OutputMalformed", named(problem.path), problem.message);
  const keys =
    output.file === undefined
      ? keysOfFolder(path, collected, named)
      : keysOfFile(path, collected, warnings, storesAsWritten);
  if (keys.kind !== "ok") return keys;
  if (keys.value.size > MAX_OUTPUT_ENTRIES) {
    return fail("OutputTooLarge", path, `it has more than the limit of ${MAX_OUTPUT_ENTRIES} keys. Write fewer.`);
  }
  const size = totalBytes(keys.value.values());
  return size > MAX_OUTPUT_BYTES ? fail("OutputTooLarge", path, `its values have ${overTheLimit(size)}`) : keys;
}

function pathOf({ name, file }: OutputSource): string {
  return file?.replace(/^(\.\/)+/, "") ?? name;
}

function keysOfFolder(folder: string, { files }: Collected, named: (file: string) => string): Result<OutputData> {
  if (files.has(folder)) {
    return fail(
      "OutputMalformed",
      folder,
      "it is a file. Write one file per key in a folder of that name, or set `file`.",
    );
  }
  const keys: OutputData = new Map();
  for (const [path, bytes] of files) {
    if (!path.startsWith(`${folder}/`)) continue;
    const key = path.slice(folder.length + 1);
    if (key.includes("/"))
      return fail("OutputMalformed", named(path), "keys cannot be nested. Move it out of its subfolder.");
    if (!isDataKey(key))
      return fail("OutputMalformed", named(path), `its name is no valid key: ${KEY_RULE}. Rename it.`);
    keys.set(key, bytes);
  }
  return keys.size > 0
    ? ok(keys)
    : fail("OutputMissing", `${folder}/`, "it has no files. Write one file per key there.");
}

function keysOfFile(
  path: string,
  { files }: Collected,
  warnings: string[],
  storesAsWritten: boolean,
): Result<OutputData> {
  const bytes = files.get(path);
  if (!bytes)
    return fail("OutputMissing", path, "the task wrote no such file. Write a JSON object or KEY=value lines there.");
  const decoded = decodeText(bytes);
  if (decoded.kind !== "ok") return fail("OutputMalformed", path, decoded.why.message);
  const text = decoded.value.replace(/\r\n?/g, "\n");
  try {
    const isJson = /\.json$/i.test(path) || /^\s*[{[]/.test(text);
    const doubted: Pair[] = [];
    const keys = toKeys(text, text.trim() === "" ? [] : isJson ? jsonPairs(text) : envPairs(text), doubted);
    const foreign = storesAsWritten ? undefined : doubted.find(({ doubt }) => doubt?.isCertain);
    if (foreign?.doubt) throw new Malformed(foreign.offset, foreign.doubt.message);
    warnings.push(...warningsOf(path, text, doubted));
    return keys.size > 0 ? ok(keys) : fail("OutputMissing", path, "it has no keys. Write at least one.");
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    return invalid("OutputMalformed", `${shown(path)}, line ${lineAt(text, error.offset)}: ${error.message}`);
  }
}

/** One for each kind of doubt, so that a long file cannot fill the run's status. */
function warningsOf(path: string, text: string, doubted: readonly Pair[]): string[] {
  return [...new Set(doubted.map(({ doubt }) => doubt?.message))].map((doubt) => {
    const pairs = doubted.filter((pair) => pair.doubt?.message === doubt);
    const lines = new Set(pairs.slice(0, LINES_SHOWN).map(({ offset }) => `line ${lineAt(text, offset)}`));
    const rest = pairs.length > LINES_SHOWN ? ` and ${pairs.length - LINES_SHOWN} more` : "";
    return `${shown(path)}, ${[...lines].join(", ")}${rest}: ${doubt}`;
  });
}

/** OutputData go unnamed here: in a broken file, what looks like a key may be part of a value. */
function toKeys(text: string, pairs: Iterable<Pair>, doubted: Pair[]): OutputData {
  const keys: OutputData = new Map();
  const offsets = new Map<string, number>();
  const encoder = new TextEncoder();
  for (const pair of pairs) {
    const { key, value, offset, doubt } = pair;
    if (doubt) doubted.push(pair);
    if (!isDataKey(key)) throw new Malformed(offset, `the key is not valid: ${KEY_RULE}. Rename it.`);
    const first = offsets.get(key);
    if (first !== undefined)
      throw new Malformed(offset, `it repeats the key of line ${lineAt(text, first)}. Keep one.`);
    if (/\p{Surrogate}/u.test(value)) {
      throw new Malformed(offset, "the value has half of a \\u surrogate pair. Put binary data in a folder output.");
    }
    offsets.set(key, offset);
    keys.set(key, encoder.encode(value));
  }
  return keys;
}

function fail(reason: ReasonName, path: string, message: string): Result<never> {
  return invalid(reason, `${shown(path)}: ${message}`);
}

/** A task chooses its file names, and this text reaches terminals. */
function shown(path: string): string {
  return `$ERRAND_OUTPUT/${path.slice(0, LONGEST_PATH_SHOWN).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, "?")}`;
}

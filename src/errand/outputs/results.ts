/** Where a task's results lie in its pod, and how their files become text. */
import type { Collected } from "../../model/output.js";
import { invalid, ok, type Reason, type Result } from "../../model/result.js";
import type { ResultsLeft } from "../../model/run.js";
import { decodeText } from "../../model/text.js";

/** In the volume of the outputs, under a name that no Secret or ConfigMap can have. */
export const RESULTS_FOLDER = "_results";

export function readResults(names: readonly string[], collected: Collected): ResultsLeft {
  const written: [string, string][] = [];
  let problem: Reason | undefined;
  for (const name of names) {
    const result = readResult(name, collected);
    if (result.kind === "ok") written.push([name, result.value]);
    else problem ??= { ...result.why, message: `$ERRAND_RESULT/${name}: ${result.why.message}` };
  }
  return { written: Object.fromEntries(written), problem };
}

function readResult(name: string, { files, problems }: Collected): Result<string> {
  const path = `${RESULTS_FOLDER}/${name}`;
  const bytes = files.get(path);
  if (bytes) {
    const text = decodeText(bytes);
    return text.kind === "ok" ? ok(text.value.replace(/\r?\n$/, "")) : invalid("ResultMalformed", text.why.message);
  }
  const problem = problems.find((each) => each.path === path || each.path === RESULTS_FOLDER);
  if (problem) return invalid(problem.tooLarge ? "ResultTooLarge" : "ResultMalformed", problem.message);
  return invalid("ResultMissing", "the task wrote no such file. Write it, even if empty, or remove it from results");
}

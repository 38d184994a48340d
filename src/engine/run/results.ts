/** Takes what attempts have left as results into their step, within the limits. */
import { own } from "../../model/json.js";
import { MAX_RESULT_BYTES } from "../../model/pipeline.js";
import type { Plan } from "../../model/plan.js";
import type { Reason, Result } from "../../model/result.js";
import type { Attempt, Progress, Results, StepState } from "../../model/run.js";

/** What each attempt left, by its name. */
export type ResultsRead = ReadonlyMap<string, Result<Results>>;

type Gathered = Progress["gathered"];

const CURE = "Put large data in the workspace or in an output";

/** It has succeeded, and its pod holds results that are neither stored nor refused. */
export function awaitsResults({ verdict, why, index }: Attempt, { gathered }: Progress, { results }: Plan): boolean {
  if (verdict !== "succeeded" || why || !results) return false;
  return results.names.some((name) => typeof own(gathered, name)?.[index] !== "string");
}

/** The step's results as texts. An index that has not succeeded is `null`. */
export function resultsOf(gathered: Gathered, { results }: Plan): Results {
  const texts = results?.names.map((name) => {
    const values = own(gathered, name) ?? [];
    return [name, results.perIndex ? JSON.stringify(values) : (values[0] ?? "")] as const;
  });
  return Object.fromEntries(texts ?? []);
}

/** The bytes that results take in a status. The API server spells `<`, `>` and `&` with six each. */
export function storedSize(results: Results): number {
  const sizeOf = (text: string): number => Buffer.byteLength(JSON.stringify(text).replace(/[<>&]/g, "\\u0000")) - 2;
  return Object.values(results).reduce((sum, text) => sum + sizeOf(text), 0);
}

export interface ResultRoom {
  readonly limit: number;
  /** By the other steps. */
  readonly used: number;
}

export function gather(step: StepState, plan: Plan, read: ResultsRead, room: ResultRoom): StepState {
  let { gathered } = step;
  const attempts = step.attempts.map((attempt): Attempt => {
    const left = read.get(attempt.name);
    if (!left || !awaitsResults(attempt, step, plan)) return attempt;
    if (left.kind === "invalid") return { ...attempt, why: left.why };
    const more = withIndex(gathered, attempt.index, left.value, plan);
    const why = tooLarge(resultsOf(more, plan), room);
    if (why) return { ...attempt, why };
    gathered = more;
    return attempt;
  });
  return { ...step, attempts, gathered };
}

function withIndex(gathered: Gathered, index: number, values: Results, { indexes }: Plan): Gathered {
  const none = Array.from({ length: indexes }, (): string | null => null);
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, (own(gathered, name) ?? none).with(index, value)]),
  );
}

function tooLarge(results: Results, { limit, used }: ResultRoom): Reason | undefined {
  const reason = "ResultTooLarge";
  for (const [name, text] of Object.entries(results)) {
    const bytes = Buffer.byteLength(text);
    if (bytes > MAX_RESULT_BYTES)
      return { reason, message: `Result ${name} has ${bytes} bytes; the limit is ${MAX_RESULT_BYTES}. ${CURE}` };
  }
  const total = used + storedSize(results);
  if (total <= limit) return undefined;
  return { reason, message: `The run's results take ${total} bytes as JSON; the limit is ${limit}. ${CURE}` };
}

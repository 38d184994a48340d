/** Takes what attempts have left as results into their step, within the limits. */
import { own } from "../../model/json.js";
import { MAX_RESULT_BYTES } from "../../model/pipeline.js";
import type { BasePlan } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { Attempt, Results, ResultsLeft, StepState } from "../../model/run.js";

/** What each attempt left, by its name. */
export type ResultsRead = ReadonlyMap<string, ResultsLeft>;

type Gathered = StepState["gathered"];

const CURE = "Put large data in the workspace or in an output";

/** Its pod holds results that are neither stored nor refused. */
export function awaitsResults(attempt: Attempt, { gathered, partial }: StepState, { results }: BasePlan): boolean {
  const { verdict, why, index, number, uid } = attempt;
  if (!verdict || !results) return false;
  if (verdict !== "succeeded") return Boolean(results.ofFailures && uid) && number > (partial?.read[index] ?? 0);
  return !why && results.names.some((name) => typeof own(gathered, name)?.[index] !== "string");
}

/** What handlers get of a step that did not succeed. A result that nothing wrote is left out. */
export function partialResultsOf({ gathered, partial, failureAllowed }: StepState, plan: BasePlan): Results {
  if (!plan.results?.ofFailures || failureAllowed) return {};
  const merged = plan.results.names.flatMap((name) => {
    const [whole = [], failed = []] = [own(gathered, name), own(partial?.results, name)];
    const values = (whole.length > 0 ? whole : failed).map((_, index) => whole[index] ?? failed[index] ?? null);
    return values.some((value) => value !== null) ? [[name, values] as const] : [];
  });
  return writtenOf(Object.fromEntries(merged), plan);
}

function writtenOf(gathered: Gathered, plan: BasePlan): Results {
  return Object.fromEntries(Object.entries(resultsOf(gathered, plan)).filter(([name]) => own(gathered, name)));
}

/** The bytes that a step holds of results which are not the run's yet. */
export function heldSize({ gathered, partial }: StepState, plan: BasePlan): number {
  return storedSize(writtenOf(gathered, plan)) + storedSize(writtenOf(partial?.results, plan));
}

/** The step's results as texts. An index that has not succeeded is `null`. */
export function resultsOf(gathered: Gathered, { results }: BasePlan): Results {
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

export function gather(step: StepState, plan: BasePlan, read: ResultsRead, room: ResultRoom): StepState {
  let state = step;
  const attempts = step.attempts.map((attempt): Attempt => {
    const left = read.get(attempt.name);
    if (!left || !awaitsResults(attempt, step, plan)) return attempt;
    if (attempt.verdict !== "succeeded") {
      state = withPartial(state, attempt, left.written, plan, room);
      return attempt;
    }
    const gathered = withIndex(state.gathered, attempt.index, left.written, plan);
    const why = left.problem ?? tooLarge(resultsOf(gathered, plan), room);
    if (!why) state = withinRoom({ ...state, gathered }, plan, room);
    else if (plan.results?.ofFailures) state = withPartial(state, attempt, left.written, plan, room);
    return why ? { ...attempt, why } : attempt;
  });
  return { ...state, attempts };
}

/** A value that is too large is left out, since the step has failed for another reason. */
function withPartial(
  step: StepState,
  { index, number }: Attempt,
  written: Results,
  plan: BasePlan,
  room: ResultRoom,
): StepState {
  const rest = { ...room, used: room.used + storedSize(writtenOf(step.gathered, plan)) };
  let results = step.partial?.results ?? {};
  for (const [name, value] of Object.entries(written)) {
    const more = withIndex(results, index, { [name]: value }, plan);
    if (!tooLarge(writtenOf(more, plan), rest)) results = more;
  }
  return { ...step, partial: { results, read: { ...step.partial?.read, [index]: number } } };
}

/** What a failure has left never takes the room of a success. */
function withinRoom(step: StepState, plan: BasePlan, { limit, used }: ResultRoom): StepState {
  if (!step.partial || used + heldSize(step, plan) <= limit) return step;
  return { ...step, partial: { ...step.partial, results: {} } };
}

function withIndex(gathered: Gathered, index: number, values: Results, { indexes }: BasePlan): NonNullable<Gathered> {
  const none = Array.from({ length: indexes }, (): string | null => null);
  const changed = Object.entries(values).map(([name, value]) => [
    name,
    (own(gathered, name) ?? none).with(index, value),
  ]);
  return { ...gathered, ...Object.fromEntries(changed) };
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

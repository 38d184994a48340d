/** Which attempts of a run are shown first, and whose logs. */
import { withinStep } from "../client/steps.js";
import type { AttemptSummary, RunDetail } from "../client/types.js";

/** As the address holds them. An absent one stands for all. */
export interface LogParams {
  readonly step?: string;
  readonly index?: string;
  readonly attempt?: string;
}

/** In the address, where an absent index leaves the choice to the page. */
export const ALL_INDEXES = "all";
/** The same for steps. No step can have this name. */
export const ALL_STEPS = "*";

const URGENCY: readonly AttemptSummary["phase"][] = ["Failed", "Lost", "Running", "Pending", "Stopped", "Succeeded"];

/** The latest attempt of each index: those that failed first, then by index. */
export function indexesByUrgency({ attempts }: RunDetail): AttemptSummary[] {
  const latest = new Map(attempts.toSorted((a, b) => a.number - b.number).map((attempt) => [attempt.index, attempt]));
  return [...latest.values()].sort((a, b) => URGENCY.indexOf(a.phase) - URGENCY.indexOf(b.phase) || a.index - b.index);
}

/** Index by index, in the order of `indexesByUrgency`. Of those that end alike, one that needed retries comes first. */
export function attemptsByUrgency(run: RunDetail): AttemptSummary[] {
  const rank = ({ phase }: AttemptSummary): number => URGENCY.indexOf(phase);
  const order = indexesByUrgency(run).sort((a, b) => rank(a) - rank(b) || b.number - a.number);
  const place = new Map(order.map(({ index }, position) => [index, position]));
  const placeOf = ({ index }: AttemptSummary): number => place.get(index) ?? 0;
  return run.attempts.toSorted((a, b) => placeOf(a) - placeOf(b) || a.number - b.number);
}

/** Unless a step or an index is asked for, a failed run of several shows the first that failed. */
export function logChoice(asked: LogParams, run: RunDetail | undefined): LogParams {
  if (!run?.steps) return attemptChoice(asked, run);
  const failed = run.phase === "Failed" ? run.steps.find(({ phase }) => phase === "Failed") : undefined;
  const step = asked.step === undefined ? failed : run.steps.find(({ name }) => name === asked.step);
  return step ? { step: step.name, ...attemptChoice(asked, withinStep(run, step.name)) } : {};
}

function attemptChoice(asked: LogParams, run: RunDetail | undefined): LogParams {
  const [first] = run?.phase === "Failed" && (run.indexes ?? 1) > 1 ? indexesByUrgency(run) : [];
  const failed = first?.phase === "Failed" || first?.phase === "Lost" ? String(first.index) : undefined;
  const number = (text = ""): string | undefined => (/^\d{1,9}$/.test(text) ? text : undefined);
  return { index: number(asked.index ?? failed), attempt: number(asked.attempt) };
}

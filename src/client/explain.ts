/** Why it ran, why it waits, and what would start it, from stored status alone. */
import { inputLabel } from "../dialects/shared/inputs.js";
import { formatDuration } from "../model/duration.js";
import { isActive, isQueued } from "../model/run.js";
import type { Instant } from "../model/time.js";
import { delayOf, type Facts, obstacleOf, summarize } from "./definitions.js";
import { summarizeRun } from "./runs.js";
import type { DefinitionSummary, Explanation, RunBrief, RunSummary } from "./types.js";
import { ago, ahead, count, sentence, series, took } from "./words.js";

const RUNS_SHOWN = 5;

const CAUSES: Readonly<Record<RunBrief["cause"], string>> = {
  Manual: "It was asked for",
  Once: "It had to run once",
  Change: "A change started it",
  Schedule: "The schedule started it",
  After: "Another errand started it",
};

export function explain(facts: Facts): Explanation {
  const summary = summarize(facts);
  const { dialect, kind, namespace, name } = summary;
  const [last, now, next] = [pastOf(facts, summary), presentOf(facts, summary), futureOf(facts, summary)];
  return { dialect, kind, namespace, name, last: last.map(sentence), now: now.map(sentence), next: next.map(sentence) };
}

export function explainRun(run: RunSummary, now: Instant): Explanation {
  const { dialect, kind, namespace, name, finishTime } = run;
  const standing = sentence(standingOf(run, now));
  const last = [...(finishTime ? [standing] : []), sentence(causeOf(run))];
  return { dialect, kind, namespace, name, last, now: finishTime ? [] : [standing], next: [] };
}

function standingOf(
  run: Omit<RunBrief, "cause"> & Partial<Pick<RunSummary, "message" | "startAfter">>,
  now: Instant,
): string {
  const { name, phase, startTime, finishTime, startAfter } = run;
  const detail = run.message ?? run.reason;
  const because = detail && detail !== phase ? `: ${detail}` : "";
  if (finishTime) {
    const when = `${ago(finishTime, now)}${startTime ? `, after ${took(run, now)}` : ""}`;
    if (phase === "Succeeded") return `Run ${name} succeeded ${when}`;
    return `Run ${name} ${phase === "Failed" ? "failed" : `was ${phase.toLowerCase()}`} ${when}${because}`;
  }
  if (phase === "Running") return `Run ${name} has been running for ${took(run, now)}${because}`;
  if (startTime) return `Run ${name} has been pending for ${took(run, now)}${because}`;
  if (startAfter && Date.parse(startAfter) > now)
    return `Run ${name} is to start ${ahead(startAfter, now)}, at ${startAfter}`;
  return `Run ${name} is queued${because || ", and no operator has taken it up yet"}`;
}

function causeOf({ cause: { type, message }, scheduledTime }: RunSummary): string {
  if (scheduledTime) return `${CAUSES[type]}, for the slot at ${scheduledTime}`;
  if (type === "Manual" && /^Asked for/.test(message)) return message.replace("Asked for", CAUSES.Manual);
  // A trigger's message speaks of the moment at which it fired.
  const then = message.replace(/^(The|It|Key) /, (word) => word.toLowerCase()).replace(" has not ", " had not ");
  return then ? `${CAUSES[type]}: ${then}` : CAUSES[type];
}

function pastOf({ adapter, runs, now }: Facts, { lastRun, lastSuccessTime, missed }: DefinitionSummary): string[] {
  const said: string[] = [];
  const kept = runs.find(({ name }) => name === lastRun?.name);
  if (kept) {
    const run = summarizeRun(adapter, kept);
    const started = `Run ${run.name} started ${ago(run.startTime ?? run.createTime, now)}`;
    said.push(run.finishTime ? standingOf(run, now) : started, causeOf(run));
    const written = kept.state.outputs?.map(inputLabel) ?? [];
    if (written.length > 0) said.push(`It wrote ${series(written, "and")}`);
  } else if (lastRun) said.push(standingOf(lastRun, now), CAUSES[lastRun.cause], "That run has since been deleted");
  else said.push("It has no run on record");
  if (lastRun && lastRun.phase !== "Succeeded") {
    said.push(lastSuccessTime ? `The last success was ${ago(lastSuccessTime, now)}` : "No success is on record");
  }
  const [newest] = runs;
  if (newest?.state.phase === "Skipped") said.push(standingOf(summarizeRun(adapter, newest), now));
  if (missed > 0) said.push(`In all, ${count(missed, "scheduled slot")} got no run`);
  return said;
}

function presentOf(facts: Facts, { overdue, suspended }: DefinitionSummary): string[] {
  const { adapter, runs, description, now } = facts;
  const open = [...runs.filter(isActive).reverse(), ...runs.filter(isQueued).reverse()];
  const said = open.slice(0, RUNS_SHOWN).map((run) => standingOf(summarizeRun(adapter, run), now));
  if (open.length > RUNS_SHOWN) said.push(`Behind these: ${count(open.length - RUNS_SHOWN, "more run")}`);
  const [obstacle, delay] = [obstacleOf(facts), delayOf(facts)];
  if (obstacle) said.unshift(`It is stalled: ${obstacle}`);
  else if (description.readiness?.state === "stalled")
    said.push("It is not ready, because its last run did not succeed");
  if (delay && !open.some(({ name }) => delay.startsWith(`Run ${name}`))) said.push(delay);
  if (overdue) said.push("It is overdue: nothing has succeeded within its limit");
  if (suspended) said.push("Its triggers are suspended");
  return said.length > 0 ? said : ["Nothing is running, and nothing is waiting"];
}

function futureOf({ definition, description, now }: Facts, summary: DefinitionSummary): string[] {
  const { triggers, suspended, nextScheduleTime } = summary;
  const { once, onChange, schedule, after } = triggers;
  const said: string[] = [];
  if (schedule) {
    const slot = nextScheduleTime
      ? `The next slot is ${ahead(nextScheduleTime, now)}, at ${nextScheduleTime}`
      : undefined;
    said.push(`It is scheduled: ${schedule.words} (${schedule.timeZone})`);
    if (!suspended) said.push(slot ?? "The schedule has no further slot");
  }
  if (onChange) {
    const inputs = description.inputs.filter(({ triggers }) => triggers).map(inputLabel);
    const quiet = definition.debounce?.quietMs ? `, after ${formatDuration(definition.debounce.quietMs)} of quiet` : "";
    const watched = definition.onChange?.counts && inputs.length > 0 ? inputs : ["what it runs", ...inputs];
    said.push(`It runs on a change to ${series(watched, "or")}${quiet}`);
  }
  if (after) said.push(`It runs when ${series(after, "or")} succeeds`);
  if (once && definition.once?.until === "succeeded") {
    const key = once.key ? `Key ${once.key}` : "Its one run";
    said.push(
      once.done
        ? `${key} has succeeded; a new key would run it again`
        : `${key} has yet to succeed. After a failure it runs again only if it or its inputs are edited`,
    );
  } else if (once && !once.done) said.push("It has yet to run its one time");
  if (said.length === 0) return ["It runs only when asked"];
  return suspended
    ? ["Until it is resumed, it runs only when asked. After that:", ...said]
    : [...said, "It also runs when asked"];
}

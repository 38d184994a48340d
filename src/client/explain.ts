/** Why it ran, why it waits, and what would start it, from stored status alone. */

import { AWAITING_APPROVAL } from "../model/approval.js";
import { formatDuration } from "../model/duration.js";
import { isActive, isQueued } from "../model/run.js";
import type { Instant } from "../model/time.js";
import { inputLabel } from "../workload/inputs.js";
import { type Facts, rollbackOf, summarize, whyStalled, whyWaiting } from "./definitions.js";
import type { Offer } from "./permissions.js";
import { whatIsUndone, whyAsked } from "./run-words.js";
import { summarizeRun } from "./runs.js";
import { skippedSteps } from "./steps.js";
import type { DefinitionSummary, Explanation, RunBrief, RunDetail, RunSummary } from "./types.js";
import type { Upstreams } from "./upstreams.js";
import { ago, ahead, count, sentence, series, took } from "./words.js";

const RUNS_SHOWN = 5;
const STEPS_SHOWN = 5;

const CAUSES: Readonly<Record<RunBrief["cause"], string>> = {
  Manual: "It was asked for",
  Once: "It had to run once",
  Change: "A change started it",
  Schedule: "The schedule started it",
  After: "Another errand started it",
  Rollout: "A rollout started it",
  Step: "Another run's step started it",
};

export function explain(facts: Facts, upstreams: Upstreams): Explanation {
  const summary = summarize(facts);
  const { dialect, kind, namespace, name } = summary;
  const last = pastOf(facts, summary);
  const now = presentOf(facts, summary, upstreams);
  const next = futureOf(facts, summary, upstreams);
  return { dialect, kind, namespace, name, last: last.map(sentence), now: now.map(sentence), next: next.map(sentence) };
}

export function explainRun(run: RunDetail, now: Instant, resume?: Offer): Explanation {
  const { dialect, kind, namespace, name, finishTime } = run;
  const standing = sentence(statusOf(run, now));
  const last = [
    ...(finishTime ? [standing] : []),
    ...[causeOf(run), ...actorsOf(run), ...stepNewsOf(run)].map(sentence),
  ];
  const approving = run.reason === AWAITING_APPROVAL ? [`To let it go on, use "errand approve ${name}"`] : [];
  const next = [...(resume ? resumingOf(name, resume) : approving), ...relativesOf(run)].map(sentence);
  return { dialect, kind, namespace, name, last, now: finishTime ? [] : [standing], next };
}

/** Down to the children that have failed or not ended, and up to the parent. */
function relativesOf({ parent, attempts }: RunDetail): string[] {
  const open = attempts.filter(({ run, phase }) => run && phase !== "Succeeded" && phase !== "Stopped");
  return [
    ...open.slice(0, RUNS_SHOWN).map(({ step, run }) => `For the child of step ${step}, use "errand why ${run}"`),
    ...(parent ? [`For its parent, use "errand why ${parent.run}"`] : []),
  ];
}

function resumingOf(name: string, offer: Offer): string[] {
  if (!offer.possible) return [offer.why];
  const [asked, undone] = offer.redo ? [whyAsked(offer.redo), whatIsUndone(offer.redo)] : [];
  return [
    `To carry on from it, use "errand rerun ${name} --failed"`,
    undone,
    asked && `${asked}, so add --redo STEP for each step to run again, or --redo none`,
  ].flatMap((line) => line ?? []);
}

function actorsOf({ approvedBy, canceledBy }: RunSummary): string[] {
  return [
    approvedBy && `It was approved by ${series(approvedBy, "and")}`,
    canceledBy && `It was canceled by ${canceledBy}`,
  ].flatMap((deed) => deed || []);
}

function stepNewsOf({ redone, resumes, steps }: RunDetail): string[] {
  const skipped = skippedSteps({ steps });
  return [
    ...(redone ? [`It repeats ${series(redone, "and")}, which had succeeded in ${resumes}`] : []),
    ...skipped.slice(0, STEPS_SHOWN).map(({ name, message }) => `Step ${name} was skipped: ${message}`),
    ...(skipped.length > STEPS_SHOWN ? [`Also skipped: ${count(skipped.length - STEPS_SHOWN, "more step")}`] : []),
  ];
}

function statusOf(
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
  const slot = scheduledTime ? `, for the slot at ${scheduledTime}` : "";
  if (type === "Manual") return (message || CAUSES.Manual) + slot;
  if (type === "Once") return CAUSES.Once;
  return slot || !message ? CAUSES[type] + slot : `${CAUSES[type]}: ${message}`;
}

/** Its last run started with other than the default parameters, and so serves no trigger. */
function lastRunHadOtherParameters({ adapter, description, memory: { lastRun, served } }: Facts): boolean {
  const canBe = adapter.dialect.definitions?.stateTriggers !== undefined && description.parameters.length > 0;
  return canBe && lastRun?.startedAt !== undefined && lastRun.logicalTime > (served?.logicalTime ?? 0);
}

function pastOf(facts: Facts, { lastRun, lastSuccessTime, missed }: DefinitionSummary): string[] {
  const { adapter, runs, now } = facts;
  const said: string[] = [];
  const kept = runs.find(({ name }) => name === lastRun?.name);
  if (kept) {
    const run = summarizeRun(adapter, kept);
    const started = `Run ${run.name} started ${ago(run.startTime ?? run.createTime, now)}`;
    said.push(run.finishTime ? statusOf(run, now) : started, causeOf(run));
    const written = kept.state.outputs?.map(inputLabel) ?? [];
    if (written.length > 0) said.push(`It wrote ${series(written, "and")}`);
  } else if (lastRun) said.push(statusOf(lastRun, now), CAUSES[lastRun.cause], "That run has since been deleted");
  else said.push("It has no run on record");
  if (lastRunHadOtherParameters(facts)) {
    said.push(
      "That run had other than the default parameters, so it takes the place of no triggered run, and errands that run after this one do not follow it",
    );
  }
  const rollback = rollbackOf(facts);
  if (rollback) said.push(rollback);
  if (lastRun && lastRun.phase !== "Succeeded") {
    said.push(lastSuccessTime ? `The last success was ${ago(lastSuccessTime, now)}` : "No success is on record");
  }
  const [newest] = runs;
  if (newest?.state.phase === "Skipped") said.push(statusOf(summarizeRun(adapter, newest), now));
  if (missed > 0) said.push(`In all, ${count(missed, "scheduled slot")} got no run`);
  return said;
}

function presentOf(
  facts: Facts,
  { overdue, suspended, suspendedUntil, warning }: DefinitionSummary,
  upstreams: Upstreams,
): string[] {
  const { adapter, runs, description, now } = facts;
  const open = [...runs.filter(isActive).reverse(), ...runs.filter(isQueued).reverse()];
  const said = open.slice(0, RUNS_SHOWN).map((run) => statusOf(summarizeRun(adapter, run), now));
  if (open.length > RUNS_SHOWN) said.push(`Behind these: ${count(open.length - RUNS_SHOWN, "more run")}`);
  const [obstacle, delay] = [whyStalled(facts), whyWaiting(facts)];
  if (obstacle) said.unshift(`It is stalled: ${obstacle}`);
  else if (description.readiness?.state === "stalled")
    said.push("It is not ready, because its last run did not succeed");
  if (delay && (open.length === 0 || description.readiness?.about !== "run")) said.push(delay);
  const upstream = upstreams.pending ?? upstreams.broken;
  if (upstream && open.length === 0 && !delay && !obstacle && !suspended) said.push(upstream);
  if (overdue) said.push("It is overdue: nothing has succeeded within its limit");
  if (suspended) said.push(`Its triggers are suspended${suspendedUntil ? ` until ${suspendedUntil}` : ""}`);
  if (said.length === 0) said.push("Nothing is running, and nothing is waiting");
  return warning ? [...said, `Warning: ${warning}`] : said;
}

function followingOf(after: readonly string[], { direct }: Upstreams): string[] {
  const named = direct.filter(({ object }) => after.includes(object.metadata.name));
  const condition = named.some(({ description }) => description.parameters.length > 0)
    ? " with its default parameters"
    : "";
  const passedOver = named
    .filter(lastRunHadOtherParameters)
    .map(({ memory }) => `Run ${memory.lastRun?.name} had other parameters, so it starts nothing here`);
  return [`It runs when ${series(after, "or")} succeeds${condition}`, ...passedOver];
}

function futureOf(facts: Facts, summary: DefinitionSummary, upstreams: Upstreams): string[] {
  const { definition, description, now } = facts;
  const { triggers, suspended, nextScheduleTime } = summary;
  const { once, onChange, schedule, after } = triggers;
  const said: string[] = [];
  if (schedule) {
    const slot = nextScheduleTime
      ? `The next slot is ${ahead(nextScheduleTime, now)}, at ${nextScheduleTime}`
      : undefined;
    said.push(`It is scheduled: ${schedule.words} (${schedule.timeZone})`);
    if (!suspended || slot) said.push(slot ?? "The schedule has no further slot");
  }
  if (onChange) {
    const inputs = description.inputs.filter(({ triggers }) => triggers).map(inputLabel);
    const quiet = definition.debounce?.quietMs ? `, after ${formatDuration(definition.debounce.quietMs)} of quiet` : "";
    const watched = definition.onChange?.counts && inputs.length > 0 ? inputs : ["what it runs", ...inputs];
    said.push(`It runs on a change to ${series(watched, "or")}${quiet}`);
  }
  if (after) said.push(...followingOf(after, upstreams));
  if (triggers.afterRollout)
    said.push(`It runs when ${series(triggers.afterRollout, "or")} has rolled out a new pod template`);
  if (triggers.webhook) said.push("It runs when a sender delivers a webhook that matches");
  if (once && definition.once?.until === "succeeded") {
    const key = once.key ? `Key ${once.key}` : "Its one run";
    said.push(
      once.done
        ? `${key} has succeeded; a new key would run it again`
        : `${key} has yet to succeed. After a failure it runs again only if it or its inputs are edited`,
    );
  } else if (once && !once.done) said.push("It has yet to run its one time");
  if (said.length === 0) return ["It runs only when asked"];
  if (suspended) return ["Until it is resumed, it runs only when asked. After that:", ...said];
  if (whyStalled(facts)) return ["Once it is no longer stalled:", ...said];
  if (!upstreams.isHeld) return [...said, "It also runs when asked"];
  return [...said, `Until its upstreams have succeeded, it runs only ${schedule ? "on schedule or " : ""}when asked`];
}

import { expect, test } from "vitest";
import {
  awaitedBy,
  awaitedRuns,
  cooldownAfter,
  deferUntil,
  isDefinitionUpdateDroppable,
  isRunUpdateDroppable,
} from "./deferral.js";
import { absorb } from "./triggers/absorb.js";

const now = 100_000;
const run = (createdAt, state = {}) => ({ createdAt, state });

test.each([
  ["no runs", [], undefined],
  ["a new run", [run(now)], now + 10_000],
  ["the oldest of the new runs", [run(now), run(now - 4000)], now + 6000],
  ["a run that nothing has looked at for too long", [run(now), run(now - 10_000)], undefined],
  ["a run that has said why it waits", [run(now, { why: { reason: "Locked" } })], undefined],
  ["a run that has started", [run(now, { start: { at: now } })], undefined],
])("the wait for a first look, with %s", (_name, runs, want) => {
  const write = { stored: { queued: 0 }, next: { queued: 1 }, echoes: { queued: true }, awaited: awaitedRuns(runs) };
  expect(deferUntil(write, now)).toBe(want);
});

// Made long after it was admitted, as in a flood.
const attempt = (more = {}) => ({ name: "a", createdAt: now - 60_000, ...more });
const stored = { attempts: [attempt()] };
const launched = [now - 1000];
const echoes = { attempts: { uid: true } };
const awaitNews = (stored, awaited, next, at) => deferUntil({ stored, next, echoes, awaited }, at);

test.each([
  ["only a UID", [attempt({ uid: "u" })], now + 9000],
  ["a UID and a start", [attempt({ uid: "u", startedAt: now })], undefined],
  ["a UID and a reason to wait", [attempt({ uid: "u", why: { reason: "ErrImagePull" } })], undefined],
  ["a UID and a new attempt", [attempt({ uid: "u" }), attempt({ name: "b" })], undefined],
])("the wait for news of a workload, with %s to store", (_name, attempts, want) => {
  expect(awaitNews(stored, launched, { attempts }, now)).toBe(want);
});

test("nothing waits for news when there is nothing new to store", () => {
  expect(awaitNews(stored, [], stored, now)).toBeUndefined();
});

test("a UID is stored once news is overdue, and at once if only the watch has shown it", () => {
  const next = { attempts: [attempt({ uid: "u" })] };
  expect(awaitNews(stored, launched, next, now + 9000)).toBeUndefined();
  expect(awaitNews(stored, [], next, now)).toBeUndefined();
});

test.each([
  [30, 0],
  [1000, 200],
  [100_000, 500],
])("a definition with %i runs rests for %i ms", (runs, ms) => {
  expect(cooldownAfter(runs)).toBe(ms);
});

test("an object's first status does not wait", () => {
  expect(awaitNews(undefined, launched, stored, now)).toBeUndefined();
});

test("nothing waits in a status that has no echoes", () => {
  expect(deferUntil({ stored, next: { attempts: [attempt({ uid: "u" })] }, awaited: launched }, now)).toBeUndefined();
});

test.each([
  ["a UID", { uid: "u" }, 1, true],
  ["a container's start", { uid: "u", startedAt: now }, 1, true],
  ["a doubt, whose pod may vanish", { notes: { doubt: { reason: "PodDeleted" } } }, 1, false],
  ["a verdict", { verdict: "succeeded" }, 1, false],
  ["the UIDs of a wide run", { uid: "u" }, 50, false],
])("a run's status that adds %s", (_name, news, count, want) => {
  const state = (more?) => ({ steps: [{ attempts: Array(count).fill(attempt(more)) }] });
  expect(isRunUpdateDroppable(state(), state(news))).toBe(want);
});

test.each([
  ["a phase", { phase: "Running" }, {}, true],
  ["a reason", { why: { reason: "Pending" } }, {}, true],
  ["a step's phase", {}, { phase: "Running" }, true],
  ["a step's reason", {}, { why: { reason: "Pending" } }, true],
  ["an attempt's reason", {}, { attempts: [attempt({ why: { reason: "Pending" } })] }, true],
  ["a step's end", {}, { finish: { at: now } }, false],
  ["a result", { results: { R: "1" } }, {}, false],
])("a run's status whose only news is %s", (_name, news, ofStep, want) => {
  const step = { attempts: [attempt()] };
  expect(isRunUpdateDroppable({ steps: [step] }, { ...news, steps: [{ ...step, ...ofStep }] })).toBe(want);
});

test.each([
  ["gives a step its first attempt", [{}], [{ attempts: [attempt()] }]],
  ["ends one step of two", [{}, {}], [{ phase: "Running" }, { finish: { at: now } }]],
])("a run's status that %s is never dropped", (_name, before, after) => {
  expect(isRunUpdateDroppable({ steps: before }, { steps: after })).toBe(false);
});

const start = { at: now, logicalTime: 5 };
const started = { name: "r", createdAt: now, trigger: { cause: {} }, state: { phase: "Running", start, steps: [] } };
const ended = { ...started, state: { ...started.state, phase: "Failed", finish: start } };

test.each([
  ["only tells of a run under way", [started], {}, true],
  ["records a run's end", [ended, { ...started, name: "q" }], {}, false],
  ["tells of no run", [], {}, false],
  ["tells of so many runs that it is costly to work out", Array(50).fill(started), {}, false],
  ["has seen the revision change under the run", [started], { served: { stale: true } }, false],
  ["has first seen an upstream", [started], { after: { db: 3 } }, false],
])("a definition's status that %s", (_name, runs, seen, want) => {
  const memory = { ...absorb({}, runs, {}, now), ...seen };
  expect(isDefinitionUpdateDroppable({}, { memory, runs, definition: {} }, now)).toBe(want);
  expect(awaitedBy({ singleRun: true }, runs.slice(0, 1), () => want)).toEqual(want ? [now] : []);
});

test.each([
  ["its new runs", {}, [started, run(7)], [7]],
  ["all its runs, if it holds them in its status and one is active", { singleRun: true }, [started, run(7)], [now, 7]],
  ["none, if it holds them and none is active", { singleRun: true }, [ended, run(7)], []],
])("a definition's status waits for news of %s", (_name, definition, runs, want) => {
  expect(awaitedBy(definition, runs, () => true)).toEqual(want);
});

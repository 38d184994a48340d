import { expect, test } from "vitest";
import { awaitedRuns, cooldownAfter, deferUntil } from "./deferral.js";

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

test("nothing waits in a status that has no echoes", () => {
  expect(deferUntil({ stored, next: { attempts: [attempt({ uid: "u" })] }, awaited: launched }, now)).toBeUndefined();
});

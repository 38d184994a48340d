import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Alarms } from "./alarms.js";

const hour = 3_600_000;
let rung = [];
let alarms = new Alarms(() => {});

beforeEach(() => {
  vi.useFakeTimers();
  rung = [];
  alarms = new Alarms((key) => rung.push([key, Date.now()]));
});
afterEach(() => void vi.useRealTimers());

test("each key rings once, at the last time it was given", () => {
  const change = fc.tuple(fc.nat(30).map(String), fc.option(fc.integer({ min: 1, max: 5000 }), { nil: undefined }));
  fc.assert(
    fc.property(fc.array(change, { size: "large" }), (changes) => {
      vi.setSystemTime(0);
      rung = [];
      for (const [key, at] of changes) alarms.set(key, at);
      vi.advanceTimersByTime(6000);
      expect(rung.sort()).toEqual([...new Map(changes)].filter(([, at]) => at !== undefined).sort());
    }),
  );
});

test("notices within a second that the clock jumped forward", () => {
  alarms.set("a", Date.now() + hour);
  vi.setSystemTime(Date.now() + hour);
  vi.advanceTimersByTime(999);
  expect(rung).toHaveLength(1);
});

test("does not ring early after the clock jumped back", () => {
  const at = Date.now() + 100;
  alarms.set("a", at);
  vi.setSystemTime(Date.now() - hour);
  vi.advanceTimersByTime(2 * hour);
  expect(rung).toEqual([["a", at]]);
});

test("ten thousand alarms years away share one timer, and stay silent", () => {
  for (let key = 0; key < 10_000; key++) alarms.set(String(key), Date.now() + 50_000 * hour - key);
  vi.advanceTimersByTime(hour);
  expect([rung, vi.getTimerCount()]).toEqual([[], 1]);
});

test("a time that is no number holds up no other", () => {
  alarms.set("a", Number.NaN);
  alarms.set("b", Date.now() + 1);
  vi.advanceTimersByTime(1);
  expect(rung).toEqual([["b", Date.now()]]);
});

test("an alarm that is replaced again and again rings once, and leaves no timer", () => {
  alarms.set("first", Date.now() + 1);
  for (let round = 1; round <= 10_000; round++) alarms.set("a", Date.now() + 1 + round);
  vi.advanceTimersByTime(hour);
  expect([rung.map(([key]) => key), vi.getTimerCount()]).toEqual([["first", "a"], 0]);
});

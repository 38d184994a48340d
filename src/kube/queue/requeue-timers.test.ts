import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { RequeueTimers } from "./requeue-timers.js";

const hour = 3_600_000;
let rung = [];
let requeues = new RequeueTimers(() => {});

beforeEach(() => {
  vi.useFakeTimers();
  rung = [];
  requeues = new RequeueTimers((key) => rung.push([key, Date.now()]));
});
afterEach(() => void vi.useRealTimers());

test("each key is due once, at the last time it was given", () => {
  const change = fc.tuple(fc.nat(30).map(String), fc.option(fc.integer({ min: 1, max: 5000 }), { nil: undefined }));
  fc.assert(
    fc.property(fc.array(change, { size: "large" }), (changes) => {
      vi.setSystemTime(0);
      rung = [];
      for (const [key, at] of changes) requeues.set(key, at);
      vi.advanceTimersByTime(6000);
      expect(rung.sort()).toEqual([...new Map(changes)].filter(([, at]) => at !== undefined).sort());
    }),
  );
});

test("notices within a second that the clock jumped forward", () => {
  requeues.set("a", Date.now() + hour);
  vi.setSystemTime(Date.now() + hour);
  vi.advanceTimersByTime(999);
  expect(rung).toHaveLength(1);
});

test("is not due early after the clock jumped back", () => {
  const at = Date.now() + 100;
  requeues.set("a", at);
  vi.setSystemTime(Date.now() - hour);
  vi.advanceTimersByTime(2 * hour);
  expect(rung).toEqual([["a", at]]);
});

test("ten thousand requeues years away share one timer, and stay silent", () => {
  for (let key = 0; key < 10_000; key++) requeues.set(String(key), Date.now() + 50_000 * hour - key);
  vi.advanceTimersByTime(hour);
  expect([rung, vi.getTimerCount()]).toEqual([[], 1]);
});

test("a time that is no number holds up no other", () => {
  requeues.set("a", Number.NaN);
  requeues.set("b", Date.now() + 1);
  vi.advanceTimersByTime(1);
  expect(rung).toEqual([["b", Date.now()]]);
});

test("a requeue that is replaced again and again is due once, and leaves no timer", () => {
  requeues.set("first", Date.now() + 1);
  for (let round = 1; round <= 10_000; round++) requeues.set("a", Date.now() + 1 + round);
  vi.advanceTimersByTime(hour);
  expect([rung.map(([key]) => key), vi.getTimerCount()]).toEqual([["first", "a"], 0]);
});

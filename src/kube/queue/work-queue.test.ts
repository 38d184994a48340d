import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { WorkQueue } from "./work-queue.js";

function started(work, options = {}) {
  const queue = new WorkQueue({ concurrency: 1, laneOf: (key) => key[0], work, onError: () => {}, ...options });
  queue.start();
  return queue;
}

afterEach(() => void vi.useRealTimers());

test("lets the event loop turn amid jobs that do no I/O", async () => {
  let done = 0;
  const work = async () => {
    done++;
    return {};
  };
  const queue = started(work, { concurrency: 5000 });
  for (let key = 0; key < 50_000; key++) queue.add(String(key));
  await sleep(1);
  await queue.stop();
  expect(done).toBeLessThan(50_000);
});

describe("on a fake clock", () => {
  const delay = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  test("works a key once after its cooldown, and others meanwhile", async () => {
    vi.useFakeTimers();
    const order = [];
    const queue = started(async (key) => {
      order.push(key);
      return { cooldownMs: 100 };
    });
    queue.add("a");
    await vi.advanceTimersByTimeAsync(10);
    for (const key of ["a", "b", "a"]) queue.add(key);
    await vi.advanceTimersByTimeAsync(80);
    expect(order).toEqual(["a", "b"]);
    await vi.runAllTimersAsync();
    expect(order).toEqual(["a", "b", "a"]);
  });

  test("merges repeats, and takes turns between lanes", async () => {
    vi.useFakeTimers();
    const order = [];
    const queue = started(async (key) => {
      order.push(key);
      return {};
    });
    for (const key of ["a1", "a2", "a1", "a3", "b1"]) queue.add(key);
    expect(queue.depth).toBe(4);
    await vi.runAllTimersAsync();
    expect([order, queue.depth]).toEqual([["a1", "b1", "a2", "a3"], 0]);
  });

  test("works every addition afterwards, within the bound and never twice at once", async () => {
    vi.useFakeTimers();
    const additions = fc.array(fc.tuple(fc.constantFrom("a1", "a2", "b1", "c1"), fc.nat(8)), { size: "medium" });
    await fc.assert(
      fc.asyncProperty(additions, fc.integer({ min: 1, max: 3 }), async (steps, concurrency) => {
        const [owed, busy, errors] = [new Set(), new Set(), []];
        const work = async (key) => {
          expect(busy).not.toContain(key);
          expect(busy.add(key).size).toBeLessThanOrEqual(concurrency);
          owed.delete(key);
          await delay(5);
          busy.delete(key);
          return {};
        };
        const queue = started(work, { concurrency, onError: (_key, error) => errors.push(error) });
        for (const [key, waitMs] of steps) {
          owed.add(key);
          queue.add(key);
          await vi.advanceTimersByTimeAsync(waitMs);
        }
        await vi.advanceTimersByTimeAsync(1000);
        expect([[...owed], errors]).toEqual([[], []]);
      }),
    );
  });

  test("a lane has a spare worker while the jobs of others hang", async () => {
    vi.useFakeTimers();
    const order = [];
    const work = (key) => {
      order.push(key);
      return key[0] === "c" ? Promise.resolve({}) : new Promise(() => {});
    };
    const queue = started(work, { concurrency: 2, spare: 2 });
    for (const key of ["a1", "a2", "a3"]) queue.add(key);
    await vi.runAllTimersAsync();
    for (const key of ["b1", "b2", "c1", "c2"]) queue.add(key);
    await vi.runAllTimersAsync();
    expect(order).toEqual(["a1", "a2", "b1", "c1", "c2"]);
  });

  test("backs off from 5 ms to 15 s, and starts over after a success", async () => {
    vi.useFakeTimers();
    const [times, counts] = [[], []];
    const work = async () => {
      const call = times.push(Date.now());
      if (call !== 16 && call !== 18) throw new Error("no");
      return {};
    };
    const queue = started(work, { onError: (_key, _error, failures) => counts.push(failures) });
    for (let round = 0; round < 2; round++) {
      queue.add("a");
      await vi.runAllTimersAsync();
    }
    expect(counts).toEqual([...Array.from({ length: 15 }, (_, index) => index + 1), 1]);
    expect(times[1] - times[0]).toSatisfy((ms) => ms >= 5 && ms <= 11);
    expect(times[15] - times[14]).toSatisfy((ms) => ms >= 7500 && ms <= 15_001);
  });

  test.each([
    ["a later wakeAt replaces the earlier one", { wakeAt: 9000 }, [0, 1, 9]],
    ["no wakeAt clears it", {}, [0, 1]],
  ])("%s", async (_name, second, seconds) => {
    vi.useFakeTimers({ now: 0 });
    const results = [{ wakeAt: 5000 }, second];
    const times = [];
    const queue = started(async () => {
      times.push(Math.floor(Date.now() / 1000));
      return results.shift() ?? {};
    });
    queue.add("a");
    setTimeout(() => queue.add("a"), 1000);
    await vi.runAllTimersAsync();
    expect(times).toEqual(seconds);
  });

  test("stop waits for the work under way, starts no more and leaves no timer", async () => {
    vi.useFakeTimers();
    const ended = [];
    const queue = started(async (key) => {
      await delay(100);
      ended.push(key);
      return { wakeAt: Date.now() + 60_000 };
    });
    queue.add("a");
    queue.add("b");
    await vi.advanceTimersByTimeAsync(50);
    const stopped = queue.stop().then(() => ended.push("stopped"));
    await vi.advanceTimersByTimeAsync(500);
    await stopped;
    expect([ended, vi.getTimerCount()]).toEqual([["a", "stopped"], 0]);
  });
});

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { systemClock } from "../kube/clock.js";
import { Calls, replyOf } from "./calls.js";

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

/** One call, which ends after 30 s. */
function world(end = () => {}) {
  const wake = vi.fn();
  const calls = new Calls(systemClock, wake);
  const work = vi.fn(() => new Promise((resolve) => setTimeout(resolve, 30_000)).then(end).then(() => "done"));
  const reconcile = async (waitMs = 10_000) => {
    if (!calls.has("stop")) calls.start("stop", undefined, work);
    const outcome = await calls.awaitOrDetach("stop", waitMs);
    calls.endReconcile();
    return [outcome && replyOf(outcome), Date.now()];
  };
  return { calls, wake, work, reconcile };
}

test.each([
  ["it is detached", 10_000, 700, 700],
  ["its time is up", 2000, 20_000, 2000],
])("a reconcile waits for a call until %s, and the next does not wait", async (_name, waitMs, detachAt, leftAt) => {
  const { calls, wake, work, reconcile } = world();
  const first = reconcile(waitMs);
  setTimeout(() => calls.detach(), detachAt);
  await vi.advanceTimersByTimeAsync(20_000);
  expect([await first, await reconcile(), calls.underway]).toEqual([[undefined, leftAt], [undefined, 20_000], 1]);
  await vi.runAllTimersAsync();
  expect([wake.mock.calls.length, await reconcile(), work.mock.calls.length]).toEqual([1, ["done", 30_000], 1]);
});

test("a call that fails after it was detached fails one reconcile, and is then tried again", async () => {
  const { work, reconcile } = world(() => Promise.reject(new Error("denied")));
  void reconcile();
  await vi.runAllTimersAsync();
  await expect(reconcile()).rejects.toThrow("denied");
  void reconcile();
  expect(work).toHaveBeenCalledTimes(2);
});

test("a call that ends in time wakes nobody, and leaves nothing behind", async () => {
  const { calls, wake, reconcile } = world();
  const waiting = Promise.all([reconcile(40_000), reconcile(40_000)]);
  await vi.advanceTimersByTimeAsync(30_000);
  expect((await waiting).map(([reply]) => reply)).toEqual(["done", "done"]);
  expect([calls.isEmpty, wake.mock.calls.length, vi.getTimerCount()]).toEqual([true, 0, 0]);
});

test("an outcome is kept until all calls have ended, and a withdrawn call leaves none", async () => {
  const { calls, work } = world();
  calls.start("quick", undefined, async () => "done");
  calls.start("slow", undefined, work);
  calls.withdraw(1000, ["slow"]);
  const reconcileAfter = async (ms) => {
    await vi.advanceTimersByTimeAsync(ms);
    const keys = calls.poll().map(([key]) => key);
    calls.endReconcile();
    return keys;
  };
  expect([await reconcileAfter(0), await reconcileAfter(1000), await reconcileAfter(0)]).toEqual([
    ["quick", "slow"],
    ["quick"],
    [],
  ]);
});

test("two calls that are refused in turn do not wake each other's retries", async () => {
  const { calls } = world();
  const tried = [];
  const reconcile = async (...keys) => {
    const answered = calls.poll().map(([key]) => key);
    for (const key of keys.filter((each) => !answered.includes(each)))
      calls.start(key, undefined, async () => tried.push(key));
    calls.endReconcile();
    await vi.advanceTimersByTimeAsync(0);
  };
  await reconcile("first");
  await reconcile("first", "second");
  await reconcile("first", "second");
  expect([tried, calls.isEmpty]).toEqual([["first", "second"], true]);
});

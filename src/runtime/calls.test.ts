import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { systemClock } from "../kube/clock.js";
import { Chores } from "./chores.js";

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

/** One chore, which ends after 30 s. */
function world(end = () => {}) {
  const wake = vi.fn();
  const chores = new Chores(systemClock, wake);
  const work = vi.fn(() => new Promise((resolve) => setTimeout(resolve, 30_000)).then(end));
  const reconcile = (deadline?) =>
    chores.attend("run", async ({ see, leaveAt }) => {
      leaveAt(deadline);
      return [await see("stop", work), Date.now()];
    });
  return { chores, wake, work, reconcile };
}

test.each([
  ["an interrupt", undefined, 700, 700],
  ["the object's next alarm", 2000, 20_000, 2000],
  ["10 s", undefined, 20_000, 10_000],
])(
  "a reconcile waits for a chore until %s, and the next does not wait",
  async (_name, deadline, interruptAt, leftAt) => {
    const { chores, wake, work, reconcile } = world();
    const first = reconcile(deadline);
    setTimeout(() => chores.interrupt("run"), interruptAt);
    await vi.advanceTimersByTimeAsync(20_000);
    expect([await first, await reconcile(), chores.underway("run")]).toEqual([[false, leftAt], [false, 20_000], 1]);
    await vi.runAllTimersAsync();
    expect([wake.mock.calls, await reconcile(), work.mock.calls.length]).toEqual([[["run"]], [true, 30_000], 1]);
  },
);

test("a chore that fails after it was left fails one reconcile, and is then tried again", async () => {
  const { work, reconcile } = world(() => Promise.reject(new Error("denied")));
  void reconcile();
  await vi.runAllTimersAsync();
  await expect(reconcile()).rejects.toThrow("denied");
  void reconcile();
  expect(work).toHaveBeenCalledTimes(2);
});

test("a chore that ends in time wakes nobody, and leaves nothing behind", async () => {
  const { chores, wake } = world();
  const work = vi.fn(async () => {});
  for (let n = 0; n < 2; n++) expect(await chores.attend("run", ({ see }) => see("stop", work))).toBe(true);
  expect([work.mock.calls.length, wake.mock.calls.length, vi.getTimerCount()]).toEqual([2, 0, 0]);
});

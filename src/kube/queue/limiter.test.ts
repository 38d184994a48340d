import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ByteBudget } from "./byte-budget.js";
import { LaneLimiter } from "./limiter.js";

/** Takes a slot, and gives the function that frees it. */
function hold(limiter, lane) {
  return new Promise((held) => limiter.run({ lane, priority: "urgent" }, () => new Promise(held)));
}

/** Queues the waiters behind one taken slot, and gives the order in which they are served. */
async function served(waiters) {
  const limiter = new LaneLimiter(1, 1000);
  const free = await hold(limiter, "");
  const order = [];
  const all = waiters.map(([name, priority = "urgent"]) =>
    limiter.run({ lane: name[0], priority }, async () => order.push(name)),
  );
  await new Promise(setImmediate);
  free();
  await Promise.all(all);
  return order;
}

test("takes turns between lanes, and keeps the order within each", async () => {
  expect(await served([["a1"], ["a2"], ["a3"], ["b1"], ["c1"], ["b2"]])).toEqual(["a1", "b1", "c1", "a2", "b2", "a3"]);
});

test("serves urgent work first, without starving the rest", async () => {
  const order = await served([["b", "background"], ...Array(100).fill(["u"])]);
  expect(order.indexOf("b")).toBe(63);
});

test("a full lane leaves the other slots to other lanes", async () => {
  const limiter = new LaneLimiter(2, 1);
  const free = await hold(limiter, "a");
  const order = [];
  const [a, b] = ["a", "b"].map((lane) => limiter.run({ lane, priority: "urgent" }, async () => order.push(lane)));
  await b;
  expect(order).toEqual(["b"]);
  free();
  await a;
  expect(order).toEqual(["b", "a"]);
});

test.each(["a", "b"])("a waiter in lane %s that gives up, or whose work fails, keeps no slot", async (lane) => {
  const limiter = new LaneLimiter(1, 1);
  const free = await hold(limiter, "a");
  const stop = new AbortController();
  const abandoned = limiter.run({ lane, priority: "urgent", signal: stop.signal }, async () => "ran");
  const failing = limiter.run({ lane, priority: "urgent" }, () => Promise.reject(new Error("broken")));
  const next = limiter.run({ lane, priority: "urgent" }, async () => "ran");
  stop.abort(new Error("enough"));
  await expect(abandoned).rejects.toThrow("enough");
  free();
  await expect(failing).rejects.toThrow("broken");
  await expect(next).resolves.toBe("ran");
});

describe("on a fake clock", () => {
  /** Counts the work under way. Without `ms`, the work hangs. */
  function meter() {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const counts = { active: 0, peak: 0, done: 0 };
    const work = (ms) => async () => {
      counts.peak = Math.max(counts.peak, ++counts.active);
      await new Promise((resolve) => ms && setTimeout(resolve, ms));
      counts.active--;
      counts.done++;
    };
    return { counts, work };
  }

  test.each([0, 300])("50 flows that hang, begun %i ms apart, cost one slot each and hold up no other", async (gap) => {
    const { counts, work } = meter();
    const limiter = new LaneLimiter(64, 12, { spare: 160 });
    for (let lane = 0; lane < 50; lane++) {
      for (let n = 0; n < 20; n++) void limiter.run({ lane: `${lane}`, flow: `${lane} create` }, work());
      if (gap) await vi.advanceTimersByTimeAsync(gap);
    }
    for (const lane of ["other", "0", "49"]) {
      for (let n = 0; n < 3; n++) void limiter.run({ lane, flow: `${lane} status` }, work(10));
    }
    await vi.advanceTimersByTimeAsync(250);
    expect(counts.done).toBe(9);
    expect(counts.active).toBeLessThanOrEqual(64 + 50);
  });

  test.each([
    [1, 12],
    [100, 64],
  ])("a flood in %i lanes that is slow but moves stays within %i", async (lanes, cap) => {
    const { counts, work } = meter();
    const limiter = new LaneLimiter(64, 12, { spare: 160 });
    for (let n = 0; n < 300; n++) {
      const lane = `${n % lanes}`;
      void limiter.run({ lane, flow: `${lane} ${n % 3}` }, work(20 + ((n * 137) % 400)));
    }
    await vi.runAllTimersAsync();
    expect(counts).toEqual({ active: 0, peak: cap, done: 300 });
  });

  test.each([
    [1, 2, 0],
    [20, 16, 16 + 20],
  ])(
    "large work in %i lanes has %i under way, in turns, and small work does not wait for it",
    async (lanes, peak, ahead) => {
      const { counts, work } = meter();
      const budget = new ByteBudget();
      for (let n = 0; n < 100; n++) void budget.run({ lane: `flood ${n % lanes}` }, 2 ** 19, work(10));
      const large = vi.fn(async () => counts.done);
      void budget.run({ lane: "other" }, 2 ** 20, large);
      expect(await budget.run({ lane: "flood 0" }, 1000, async () => counts.done)).toBe(0);
      await vi.runAllTimersAsync();
      expect(counts.peak).toBe(peak);
      expect(await large.mock.results[0].value).toBeLessThanOrEqual(ahead);
    },
  );
});

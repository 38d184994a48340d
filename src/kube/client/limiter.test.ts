import { expect, test } from "vitest";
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

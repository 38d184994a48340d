import { expect, test } from "vitest";
import { systemClock } from "../clock.js";
import { Pacer } from "./pacer.js";

test("what follows a step counts toward its turn, and another lane goes after one step", async () => {
  let [elapsed, turn, isOver] = [0, 0, false];
  const count = () => {
    turn++;
    if (!isOver) setImmediate(count);
  };
  setImmediate(count);
  const pacer = new Pacer({ ...systemClock, elapsed: () => elapsed });
  const [order, spent] = [[], new Map()];
  const work = async (lane) => {
    await pacer.later(lane, () => order.push(lane));
    await Promise.resolve();
    elapsed += 5;
    spent.set(turn, (spent.get(turn) ?? 0) + 5);
  };
  await Promise.all([...Array(100).fill("flood"), "other"].map(work));
  isOver = true;
  expect([Math.max(...spent.values()), order.indexOf("other")]).toEqual([10, 1]);
});

test("a step runs at once only while the turn has time and nobody waits", async () => {
  let elapsed = 0;
  const pacer = new Pacer({ ...systemClock, elapsed: () => elapsed });
  const steps = [1, 2, 3].map(() => pacer.run("a", () => (elapsed += 5)));
  expect(elapsed).toBe(10);
  expect(await Promise.all(steps)).toEqual([5, 10, 15]);
});

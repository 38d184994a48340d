import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { RightOfWay } from "./right-of-way.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function road() {
  const [rule, begun, ends] = [new RightOfWay(), [], {}];
  const send = (name, lane, priority) =>
    rule.run(lane, priority, () => {
      begun.push(name);
      return new Promise((resolve, reject) => Object.assign(ends, { [name]: { resolve, reject } }));
    });
  return { begun, ends, send };
}

test("bookkeeping waits for its own lane's urgent calls, even those made just after it, however they end", async () => {
  const { begun, ends, send } = road();
  send("event", "a", "background");
  send("elsewhere", "b", "background");
  const pod = send("pod", "a", "urgent").catch(String);
  await vi.advanceTimersByTimeAsync(10);
  expect(begun).toEqual(["pod", "elsewhere"]);
  ends.pod.reject("refused");
  expect(await pod).toBe("refused");
  await vi.advanceTimersByTimeAsync(1);
  expect(begun).toEqual(["pod", "elsewhere", "event"]);
});

test("an urgent call that hangs holds bookkeeping back for a moment only", async () => {
  const { begun, send } = road();
  send("pod", "a", "urgent");
  send("event", "a", "background");
  await vi.advanceTimersByTimeAsync(60);
  expect(begun).toEqual(["pod", "event"]);
});

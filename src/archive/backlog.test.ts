import { expect, test, vi } from "vitest";
import { Backlog } from "./backlog.js";

function backlogOf(...uids) {
  const backlog = new Backlog({ held: 2, waiting: 3, remembered: 2 });
  for (const uid of uids) backlog.add({ uid });
  return backlog;
}

test("pruning waits for so many runs and no more, and is woken when one is settled", () => {
  const [backlog, wake] = [backlogOf("a", "b", "c"), vi.fn()];
  expect(["a", "b", "c", "a"].map((uid) => backlog.hold(uid, wake))).toEqual([true, true, false, true]);
  backlog.settle("a");
  expect(wake).toHaveBeenCalledTimes(2);
  expect(["a", "c"].map((uid) => backlog.hold(uid, wake))).toEqual([false, true]);
});

test("no waiter is forgotten, however often another asks", () => {
  const [backlog, first] = [backlogOf("a"), vi.fn()];
  backlog.hold("a", first);
  for (let asked = 0; asked < 100; asked++) backlog.hold("a", () => {});
  backlog.settle("a");
  expect(first).toHaveBeenCalledOnce();
});

test("a run that finds it full is given up once", () => {
  const backlog = backlogOf("a", "b", "c");
  expect(["d", "d", "a"].map((uid) => backlog.add({ uid }))).toEqual([false, true, true]);
  expect(backlog.size).toBe(3);
});

test("runs that fail do not starve the rest", () => {
  const backlog = backlogOf("a", "b", "c");
  expect([...backlog.take(2), ...backlog.take(2)].map(({ uid }) => uid)).toEqual(["a", "b", "c", "a"]);
});

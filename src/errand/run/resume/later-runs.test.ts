import { expect, test } from "vitest";
import { activeRun, because, finishedRun, queuedRun } from "../../../../test/support/engine.js";
import { nativeCluster } from "../../../../test/support/native.js";
import { awaitedRun, handlersAfter, historyOf } from "./later-runs.js";

const slot = { slot: 60_000 };
const backfill = { backfill: true, repeats: 60_000 };
const outputs = { outputs: [{ secret: "db" }] };

test.each([
  ["a later run for its slot", {}, slot, activeRun(6, { trigger: slot }), "is for the same slot"],
  ["a queued backfill of it", {}, slot, queuedRun({ trigger: backfill }), "is for the same slot"],
  ["no queued run of another kind", {}, slot, queuedRun({ trigger: slot }), undefined],
  ["none for another slot", {}, slot, activeRun(6, { trigger: { slot: 1 } }), undefined],
  ["none where neither has a slot", {}, {}, activeRun(6), undefined],
  ["any later run, with outputs", outputs, {}, activeRun(6), "writes the same outputs"],
  ["but no earlier one", outputs, {}, activeRun(5), undefined],
  ["nor a finished one", outputs, {}, finishedRun(6, "Failed"), undefined],
  ["nor a backfill that has not started", outputs, {}, queuedRun({ trigger: backfill }), undefined],
  ["nor itself", outputs, {}, activeRun(6, { name: "resume" }), undefined],
])("a resume waits for %s", (_name, spec, trigger, other, clash) => {
  const { errand } = nativeCluster(spec);
  const why = awaitedRun("resume", finishedRun(5, "Failed", { trigger }), errand, historyOf(errand, [other]));
  expect(why).toEqual(clash && because("LaterRun", `Waiting for run run, which ${clash}`));
});

test("the handlers that count are its own, later ones and those under way", () => {
  const others = [
    finishedRun(1, "Failed", { handlers: ["old"] }),
    finishedRun(7, "Failed", { handlers: ["later", "own"] }),
    activeRun(2, { handlers: ["running"] }),
    activeRun(3),
  ];
  const history = historyOf(nativeCluster().errand, others);
  expect(handlersAfter(finishedRun(5, "Failed", { handlers: ["own"] }), history)).toEqual(["own", "later", "running"]);
});

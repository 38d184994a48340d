import { expect, test } from "vitest";
import { NO_RETRY } from "../../../model/plan.js";
import { isFromBefore } from "../../observe/rollout.js";
import { awaitsPatch, decideRestart } from "./restart.js";

const marked = (mark) => ({ annotations: mark && { "errand.dev/restarted-by": mark } });
const deployment = (generation, mark, uid = "api") => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "api", uid, generation },
  spec: { template: { metadata: marked(mark) } },
});
const attempt = (note = {}) => ({
  name: "ours",
  createdAt: Date.parse("2027-01-01T12:00:00.500Z"),
  notes: { restart: { uid: "api", generation: 4, former: "earlier", ...note } },
});

test.each([
  ["is as it was", deployment(4, "earlier"), true],
  ["was scaled once", deployment(5, "earlier"), true],
  ["lost the earlier mark in one change", deployment(5, undefined), true],
  ["has our mark", deployment(5, "ours"), false],
  ["was restarted by another errand", deployment(5, "theirs"), false],
  ["may have had our mark and lost it", deployment(6, undefined), false],
  ["is a namesake", deployment(4, "earlier", "other"), false],
])("whether to patch a workload that %s", (_, workload, expected) => {
  expect(awaitsPatch(attempt(), workload)).toBe(expected);
});

test("a workload is never patched before the attempt's note is stored, nor after its patch is", () => {
  expect(awaitsPatch({ name: "ours" }, deployment(4, "earlier"))).toBe(false);
  expect(awaitsPatch(attempt({ patched: true }), deployment(4, "earlier"))).toBe(false);
});

test.each([
  ["ours", "11:00:00", false],
  ["theirs", "12:00:00", false],
  ["theirs", "11:59:59", true],
  ["earlier", "12:00:05", true],
  [undefined, "12:00:05", true],
])("a pod marked %s and made at %s is from before: %s", (mark, time, expected) => {
  const pod = { metadata: { ...marked(mark), creationTimestamp: `2027-01-01T${time}Z` } };
  expect(isFromBefore(pod, attempt(), deployment(6, "theirs"))).toBe(expected);
});

test.each([
  ["is gone", {}, undefined, "WorkloadDeleted"],
  ["is a namesake", {}, deployment(4, "earlier", "other"), "WorkloadDeleted"],
  ["has lost our mark", { patched: true }, deployment(6, undefined), "RestartUndone"],
  ["may have had our mark and lost it", {}, deployment(6, undefined), "RestartInDoubt"],
])("a restart fails if its workload %s", (_, note, workload, reason) => {
  const restarts = [{ kind: "Deployment", name: "api" }];
  const plan = { restarts, indexes: 1, parallelism: 1, until: "AllSucceed", retry: NO_RETRY, timeouts: {} };
  const ours = { ...attempt(note), index: 0, number: 1 };
  const restartsSeen = new Map([["ours", workload ? { kind: "found", workload } : { kind: "absent" }]]);
  const facts = { now: ours.createdAt, plan, replies: { restartsSeen } };
  const { state } = decideRestart({ phase: "Pending", attempts: [ours] }, facts);
  expect(state).toMatchObject({ phase: "Failed", why: { reason } });
});

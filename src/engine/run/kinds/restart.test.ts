import { describe, expect, test } from "vitest";
import { attemptWith, because, podPlan, startedStep } from "../../../../test/support/engine.js";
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
  expect(state).toMatchObject({ phase: "Failed", why: { reason }, attempts: [{ verdict: "failed" }] });
});

describe("a step that restarts", () => {
  const now = 10_000;
  const restarts = ["api", "web"].map((name) => ({ kind: "Deployment", name }));
  const note = { uid: "api", generation: 4, former: "earlier" };
  const [fresh, noted, patched] = [undefined, note, { ...note, patched: true }].map((restart) =>
    attemptWith(undefined, { notes: restart && { restart } }),
  );
  const found = (generation, mark, { spec, status, metadata, ...others } = {}) => {
    const usual = deployment(generation, mark);
    const counts = { observedGeneration: generation, updatedReplicas: 1, replicas: 1, availableReplicas: 1, ...status };
    return {
      kind: "found",
      workload: {
        ...usual,
        metadata: { ...usual.metadata, ...metadata },
        spec: { ...usual.spec, ...spec },
        status: counts,
      },
      ...others,
    };
  };
  const gated = {
    template: {
      metadata: marked("ours"),
      spec: { schedulingGates: [{ name: "other" }, { name: "migrate.errand.dev/v1" }] },
    },
  };
  const slow = { availableReplicas: 0 };
  const decide = (attempts, sighting, { plan, step, ...facts } = {}) =>
    decideRestart(startedStep(attempts, step), {
      now,
      plan: podPlan({ kind: "Restart", restarts: restarts.slice(0, 1), ...plan }),
      nameOf: () => "new",
      replies: { restartsSeen: sighting && new Map([["p0-1", sighting]]) },
      ...facts,
    });

  test.each([
    ["has failed at a final refusal", { kind: "refused", message: "No", final: true }, "failed", now],
    ["goes on until its patch is seen", found(4, "earlier"), undefined, undefined],
  ])("its attempt %s", (_name, sighting, want, at) => {
    const [{ verdict, endedAt }] = decide([noted], sighting).state.attempts;
    expect([verdict, endedAt]).toEqual([want, at]);
  });

  test.each([
    [fresh, { kind: "absent" }, "Failed WorkloadNotFound: Deployment api does not exist"],
    [noted, { kind: "absent" }, "Failed WorkloadDeleted: Deployment api was deleted meanwhile"],
    [noted, found(4, "earlier", { metadata: { uid: "again" } }), "Failed WorkloadDeleted"],
    [fresh, found(4, "earlier", { metadata: { deletionTimestamp: "t" } }), "Failed WorkloadDeleted"],
    [
      noted,
      { kind: "refused", message: "No", final: true },
      "Failed RestartRefused: Cannot restart Deployment api: No",
    ],
    [noted, { kind: "refused", message: "No" }, "Pending RestartRefused: Cannot restart Deployment api: No"],
    [
      fresh,
      found(4, "earlier", { substitute: { metadata: { name: "p" } } }),
      "Failed CannotRestart: Deployment api has no replicas",
    ],
    [fresh, found(4, "earlier", { spec: { paused: true } }), "Failed CannotRestart: Deployment api is paused"],
    [noted, found(5, "earlier"), "Pending Starting: The restart of Deployment api is starting"],
    [noted, found(6, "earlier"), "Failed RestartInDoubt: Deployment api was changed twice"],
    [patched, found(6, undefined), "Failed RestartUndone: Deployment api has lost the annotation"],
    [
      noted,
      found(5, "ours", { oldPods: 2, spec: gated }),
      /^Running RollingOut: Deployment api has 2 of its old pods left$/,
    ],
    [patched, found(5, "ours", { status: slow }), /^Running RollingOut: Deployment api has 0 of 1 pods available$/],
    [
      patched,
      found(5, "ours", { status: slow, spec: gated }),
      "pods available. If a gate holds its new pods, see errand why deployment/api",
    ],
    [
      patched,
      found(5, "ours", { status: { ...slow, conditions: [{ reason: "ProgressDeadlineExceeded" }] } }),
      "Failed ProgressDeadlineExceeded: Deployment api has 0 of 1 pods available, and its deadline has passed",
    ],
    [patched, found(5, "ours", { oldPods: 0 }), "Succeeded Succeeded: Restarted Deployment api"],
  ])("says how its workload stands (%#)", (given, sighting, want) => {
    const { phase, why } = decide([given], sighting).state;
    expect(`${phase} ${why.reason}: ${why.message}`).toMatch(want);
  });

  test.each([
    [fresh, found(4, "earlier"), note],
    [noted, found(5, "earlier"), note],
    [noted, { kind: "refused" }, note],
    [noted, found(5, "ours"), { ...note, patched: true }],
  ])("notes the workload as it was, and then its patch (%#)", (given, sighting, restart) => {
    expect(decide([given], sighting).state.attempts[0].notes).toEqual({ restart });
  });

  const cancel = { interrupt: { outcome: "Canceled", why: because("Canceled", "Told to") } };
  const underway = { underway: { task: "restartWorkloads" } };
  const retrying = { plan: { retry: { maxAttempts: 2, delayMs: 6000 } } };
  test.each([
    ["stores its attempt, then looks", [], undefined, {}, "urgent restartWorkloads"],
    ["stores its note, then patches", [fresh], found(4, "earlier"), {}, "urgent restartWorkloads @2000"],
    ["looks again after 2 s", [patched], found(5, "ours"), {}, "urgent @2000"],
    ["or sooner at first", [{ ...patched, createdAt: now }], found(5, "ours"), {}, "urgent @250"],
    ["not while it is looking", [patched], undefined, underway, "urgent"],
    ["or between attempts", [attemptWith("failed")], undefined, retrying, "urgent @1000"],
    ["stops looking at a cancel", [patched], undefined, { ...underway, ...cancel }, "urgent withdraw @0"],
    [
      "and then ends at once",
      [{ ...patched, verdict: "stopped" }],
      undefined,
      { ...underway, step: { ending: cancel.interrupt } },
      "urgent withdraw Canceled",
    ],
    ["does nothing once it has finished", [patched], undefined, { step: { phase: "Failed", finish: {} } }, "Failed"],
  ])("%s", (_name, attempts, sighting, facts, want) => {
    const { state, store, beside = [], after = [], wakeAt } = decide(attempts, sighting, facts);
    const parts = [
      store,
      ...[...beside, ...after].map(({ kind }) => kind),
      state.finish && state.phase,
      wakeAt && `@${wakeAt - now}`,
    ];
    expect(parts.filter(Boolean).join(" ")).toBe(want);
  });

  test("names each workload, and no index", () => {
    const ended = (verdict) =>
      decide(
        [attemptWith("succeeded"), attemptWith(verdict, { index: 1, why: because("CannotRestart", "Paused") })],
        undefined,
        { plan: { restarts, indexes: 2 } },
      );
    expect(["succeeded", "failed"].map((verdict) => ended(verdict).state.why.message)).toEqual([
      "Restarted Deployment api, Deployment web",
      "Paused",
    ]);
  });
});

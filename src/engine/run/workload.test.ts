import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { isWorkloadOf, recall, resourceOf, vanished, withExpected } from "./workload.js";

test("an attempt is a pod or a Job", () => {
  expect(["Pod", { kind: "Pod" }, "Job", { kind: "Job" }].map((each) => resourceOf(each).plural)).toEqual([
    "pods",
    "pods",
    "jobs",
    "jobs",
  ]);
});

test.each([
  ["u", "other", true],
  ["old", "run", false],
  [undefined, "run", true],
  [undefined, "other", false],
  [undefined, undefined, false],
])("whether an attempt with the UID %s has the workload that %s controls", (uid, owner, want) => {
  const ownerReferences = owner && [{ uid: owner, controller: true }];
  expect(isWorkloadOf({ uid }, { metadata: { uid: "run" } }, { metadata: { uid: "u", ownerReferences } })).toBe(want);
});

test("a created workload gives its attempt a UID, unless that has one or its step has finished", () => {
  const attempts = [{ name: "a" }, { name: "b", uid: "stored" }, { name: "c" }];
  const expected = new Map(["a", "b"].map((name) => [name, { uid: "new" }]));
  const uidsOf = (step) => withExpected({ attempts, ...step }, expected).attempts.map(({ uid }) => uid);
  expect([uidsOf({}), uidsOf({ finish: {} })]).toEqual([
    ["new", "stored", undefined],
    [undefined, "stored", undefined],
  ]);
});

const doubt = because("Evicted");
const deleted = { verdict: "lost", why: because("PodDeleted"), onlyDeleted: true };
const unwitnessed = { verdict: "succeeded", exitCode: 0, unwitnessed: true };

test.each([
  [
    "a Job's success that no pod bears out",
    { notes: { doubt } },
    unwitnessed,
    { verdict: "lost", why: doubt, exitCode: undefined },
  ],
  ["not without a doubt", {}, unwitnessed, {}],
  ["nor one that they do", { notes: { doubt } }, { verdict: "succeeded" }, {}],
  ["a deletion after an exit 0", { exitCode: 0 }, deleted, { verdict: "succeeded", why: undefined, exitCode: 0 }],
  [
    "once its node has confirmed that",
    { exitCode: 0 },
    { ...deleted, confirmBy: 6 },
    { verdict: undefined, why: undefined, exitCode: 0 },
  ],
  ["not if it never does", { exitCode: 0 }, { ...deleted, confirmBy: 5 }, {}],
  ["nor one before the exit", {}, deleted, {}],
  ["nor any other loss", { exitCode: 0 }, { verdict: "lost" }, {}],
  ["nor a verdict", { verdict: "stopped", exitCode: 0 }, deleted, {}],
])("what was seen before corrects %s", (_name, attempt, seen, want) => {
  expect(recall(attempt, seen, 5)).toEqual({ ...seen, ...want });
});

test("a workload that vanished is lost", () => {
  const why = because("JobDeleted", "Job j was deleted before its result was read");
  expect(vanished({ name: "j", uid: "u", exitCode: 0 }, "Job")).toEqual({
    uid: "u",
    exitCode: 0,
    verdict: "lost",
    why,
    ended: true,
  });
});

import { expect, test } from "vitest";
import { finishedRun } from "../../../test/support/engine.js";
import { nativeCluster, nativeRuns } from "../../../test/support/native.js";

const parameters = [
  { name: "MODE", default: "usual" },
  { name: "TOKEN", type: "secret" },
];
const triggered = { trigger: { cause: { type: "Schedule" } } };

test.each([
  [
    "the defaults and its requester",
    { parameters },
    { requestedBy: "ana" },
    {},
    { parameters: { MODE: "usual" }, requesters: ["ana"] },
  ],
  [
    "what was given, by nobody",
    { parameters },
    { parameters: { MODE: "dry" } },
    {},
    { parameters: { MODE: "dry" }, requesters: [""] },
  ],
  ["nothing for a trigger", {}, {}, triggered, {}],
  ["whoever was behind it before", {}, {}, { ...triggered, state: { requesters: ["bo"] } }, { requesters: ["bo"] }],
  [
    "the values and people of the run that it resumes",
    { parameters },
    { resume: "first", requestedBy: "ana" },
    {},
    { parameters: { MODE: "dry" }, requesters: ["ana", "bo"] },
  ],
  ["no values if that is gone", { parameters }, { resume: "gone", requestedBy: "ana" }, {}, { requesters: ["ana"] }],
  ["or has not started", { parameters }, { resume: "new", requestedBy: "ana" }, {}, { requesters: ["ana", "cy"] }],
  ["the people behind its parent", {}, { parent: { name: "asked", uid: "uid-asked" } }, {}, { requesters: ["di"] }],
  ["nobody from a parent without a status", {}, { parent: { name: "new", uid: "uid-new" } }, {}, {}],
  ["nothing without an Errand", null, { requestedBy: "ana" }, {}, {}],
  ["or for an earlier one", {}, { requestedBy: "ana" }, { annotations: { "errand.dev/errand-uid": "old" } }, {}],
])("a queued run gets %s", async (_name, errand, spec, metadata, want) => {
  const { request } = nativeCluster(errand);
  request(
    { parameters: { MODE: "dry" }, requestedBy: "bo" },
    { name: "first", state: finishedRun(1, "Failed", { state: { work: { errandUid: "uid-job" } } }).state },
  );
  request({ requestedBy: "cy" }, { name: "new" });
  request({}, { name: "asked", state: { requesters: ["di"] } });
  expect(await request(spec, metadata).resolve()).toEqual(want);
});

const asked = { key: "k", parameters: { A: "1" }, sealedParameters: { S: "x", T: "x" } };
test.each([
  [{ note: "again", sealedParameters: { T: "y", S: "y" } }, true],
  [{ parameters: { A: "2" } }, false],
  [{ sealedParameters: { S: "x" } }, false],
  [{ resume: "first" }, false],
])("whether %j repeats a request", (change, want) => {
  const digestOf = (spec) => nativeRuns.read({ metadata: {}, spec }).requestDigest;
  expect(digestOf({ ...asked, ...change }) === digestOf(asked)).toBe(want);
  expect(digestOf({})).toBeUndefined();
});

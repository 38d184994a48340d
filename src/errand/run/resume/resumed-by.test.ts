import { expect, test } from "vitest";
import { because, finishedRun, unstartedRun } from "../../../../test/support/engine.js";
import { nativeCluster } from "../../../../test/support/native.js";
import { soleRight, takingRight, unusedRight } from "./resumed-by.js";

const MARK = "errand.dev/resumed-by";
const taken = because(
  "CannotResume",
  "Run first cannot be resumed: run rival has resumed it. Resume that one, or start a new run",
);
const ending = because("LaterRun", "Waiting for run rival to end");

test.each([
  ["nobody has the right", undefined, {}, {}, "ok"],
  ["it has the right itself", "run/uid-run", {}, {}, "ok"],
  ["a queued run has", "rival/uid-rival", {}, {}, "invalid", taken],
  ["one that is gone has", "rival/old", {}, { state: unstartedRun(1, "Failed").state }, "invalid", taken],
  ["one that ran has", "rival/uid-rival", {}, { state: finishedRun(1, "Failed").state }, "invalid", taken],
  ["one that never started had", "rival/uid-rival", {}, { state: unstartedRun(1, "Failed").state }, "ok"],
  ["one that is being canceled has", "rival/uid-rival", { cancel: true }, {}, "wait", ending],
  ["or deleted", "rival/uid-rival", {}, { deletionTimestamp: "2020-01-01T00:00:00Z" }, "wait", ending],
])("a resume, where %s", async (_name, mark, spec, metadata, kind, why = undefined) => {
  const { ask, request } = nativeCluster();
  const first = request({}, { name: "first", annotations: mark && { [MARK]: mark } });
  request(spec, { name: "rival", ...metadata });
  const { object } = request();
  expect(await ask((cluster) => soleRight(object, first.object, cluster))).toEqual({ kind, why });
});

test.each([
  ["its finalizer", ["other"], undefined, ["run", { finalizers: ["other", "errand.dev/until-recorded"] }]],
  ["then the mark", ["errand.dev/until-recorded"], "rival/old", ["first", { annotations: { [MARK]: "run/uid-run" } }]],
  ["then nothing", [], "run/uid-run", undefined],
])("it takes %s", (_name, finalizers, mark, want) => {
  const { request } = nativeCluster();
  const write = takingRight(
    request({}, { finalizers }).object,
    request({}, { name: "first", annotations: { [MARK]: mark } }).object,
  );
  expect([write]).toMatchObject([want && { at: { name: want[0] }, patch: { metadata: want[1] } }]);
});

test.each([
  ["if it never started", unstartedRun(1, "Failed", { resumes: "first" }), "run/uid-run", true],
  ["not if it did", finishedRun(1, "Failed", { resumes: "first" }), "run/uid-run", false],
  ["nor another's", unstartedRun(1, "Failed", { resumes: "first" }), "run/old", false],
  ["nor one that it never made", unstartedRun(1, "Failed", { resumes: "first" }), undefined, false],
  ["nor of a run that is gone", unstartedRun(1, "Failed", { resumes: "gone" }), "run/uid-run", false],
])("it gives the mark back %s", async (_name, run, mark, want) => {
  const { ask, request } = nativeCluster();
  request({}, { name: "first", annotations: { [MARK]: mark } });
  const { object } = request();
  const write = await ask((cluster) => unusedRight(object, run, cluster));
  expect(write?.patch.metadata.annotations).toEqual(want ? { [MARK]: null } : undefined);
});

import { expect, test } from "vitest";
import { slotsAfterAnnotation } from "../../errand/definition/slots-after.js";
import { formatTime, HOUR, MINUTE } from "../../model/time.js";
import { dangersBack, dangersOver, obstacleTo } from "./dangers.js";
import { movesBack, movesOver } from "./moves.js";

const slot = Date.UTC(2030, 0, 2, 9);
const now = slot + 30 * MINUTE;
const mark = (fields = {}) => JSON.stringify({ at: formatTime(now - MINUTE), suspended: false, ...fields });

function cronJob({ taken = undefined, suspend = taken !== undefined, last = slot, metadata = {} } = {}) {
  const annotations = taken && { "errand.dev/taken-over": mark(taken) };
  return {
    kind: "CronJob",
    metadata: { namespace: "shop", name: "backup", annotations, ...metadata },
    spec: { schedule: "0 * * * *", suspend },
    status: { lastScheduleTime: formatTime(last) },
  };
}

function errand({ back = undefined, suspend = back !== undefined, observedGeneration = 2 } = {}) {
  const annotations = {
    "errand.dev/taken-from": "CronJob/backup",
    ...(back && { "errand.dev/handed-back": mark(back) }),
  };
  const status = { observedGeneration, lastScheduleTime: formatTime(slot) };
  return {
    kind: "Errand",
    metadata: { name: "backup", generation: 2, annotations },
    spec: { triggers: { suspend } },
    status,
  };
}

const job = {
  metadata: { annotations: { "batch.kubernetes.io/cronjob-scheduled-timestamp": formatTime(slot) } },
  spec: {},
};
const standby = (status) => ({
  ...errand({ suspend: true }),
  metadata: { ...errand().metadata, generation: 1 },
  status,
});
const stalled = { observedGeneration: 1, conditions: [{ type: "Stalled", status: "True", message: "Refused" }] };
const stranger = { ...errand(), metadata: { name: "backup" } };
const pairOf = (given) => ({ cronJob: cronJob(), jobs: [], runs: [], ...given });
const brief = (moves) => moves.map(({ kind, suspended }) => (suspended ? `${kind}(suspended)` : kind)).join(" ");
const last = slot - HOUR;
const over = cronJob({ taken: { created: true }, last });

test.each([
  ["an idle CronJob", {}, "createErrand awaitAcceptance suspendCronJob startErrand confirm", ""],
  [
    "a suspended one",
    { cronJob: cronJob({ suspend: true, last }) },
    "createErrand awaitAcceptance suspendCronJob startErrand(suspended) confirm",
    "",
  ],
  [
    "a slot that is due",
    { cronJob: cronJob({ last }) },
    "createErrand awaitAcceptance suspendCronJob awaitJob startErrand confirm",
    "",
  ],
  [
    "a slot that was due long since the mark",
    { cronJob: cronJob({ taken: {}, last }) },
    "createErrand awaitAcceptance startErrand confirm",
    "resumeCronJob",
  ],
  [
    "a Job that the status lacks",
    { cronJob: cronJob({ taken: {}, last }), jobs: [job] },
    "createErrand awaitAcceptance recordSlot countJob startErrand confirm",
    "recordSlot resumeCronJob",
  ],
  [
    "a standby that no operator has seen",
    { errand: standby({}) },
    "awaitAcceptance suspendCronJob startErrand confirm",
    "deleteErrand",
  ],
  [
    "a standby that is stalled",
    { errand: standby(stalled) },
    "awaitAcceptance suspendCronJob startErrand confirm",
    "deleteErrand",
  ],
  [
    "a standby beside its stopped CronJob",
    { cronJob: cronJob({ taken: {} }), errand: standby({ observedGeneration: 1 }) },
    "startErrand confirm",
    "deleteErrand resumeCronJob",
  ],
  [
    "a finished takeover",
    { cronJob: over, errand: errand() },
    "",
    "suspendErrand awaitOperator recordSlot resumeCronJob",
  ],
  [
    "an Errand that someone has suspended",
    { cronJob: over, errand: errand({ suspend: true }) },
    "",
    "suspendErrand awaitOperator recordSlot resumeCronJob(suspended)",
  ],
  [
    "a CronJob that someone has resumed",
    { cronJob: cronJob({ taken: { created: true }, suspend: false }), errand: errand() },
    "suspendCronJob",
    "suspendErrand awaitOperator resumeCronJob",
  ],
  [
    "half an undo",
    { cronJob: over, errand: errand({ back: {}, observedGeneration: 1 }) },
    "awaitOperator recordSlot forgetErrand deleteErrand createErrand awaitAcceptance startErrand confirm",
    "awaitOperator recordSlot resumeCronJob",
  ],
  [
    "a finished undo",
    { errand: errand({ back: {} }) },
    "deleteErrand createErrand awaitAcceptance suspendCronJob startErrand confirm",
    "",
  ],
  [
    "a deleted Errand",
    { cronJob: over },
    "recordSlot forgetErrand createErrand awaitAcceptance startErrand confirm",
    "recordSlot resumeCronJob",
  ],
])("%s", (_name, given, wantOver, wantBack) => {
  expect([brief(movesOver(pairOf(given), now)), brief(movesBack(pairOf(given), now))]).toEqual([wantOver, wantBack]);
});

test.each([
  ["its status", {}, slot],
  ["a Job", { cronJob: cronJob({ last }), jobs: [job] }, slot],
  ["an Errand that was handed back", { cronJob: over, errand: errand({ back: {} }) }, slot],
  [
    "its creation",
    { cronJob: { ...cronJob({ metadata: { creationTimestamp: formatTime(last) } }), status: {} } },
    last,
  ],
  ["now, when the record is lost", { cronJob: over }, now],
])("the Errand starts after %s", (_name, given, slotsAfter) => {
  expect(movesOver(pairOf(given), now)).toContainEqual({ kind: "startErrand", slotsAfter, suspended: false });
});

test.each([
  ["the original", "a", slot],
  ["a copy", "b", now - MINUTE],
])("an undo from %s hands back no slot that may have run", (_name, uid, want) => {
  const { metadata, ...rest } = errand();
  const annotations = { ...metadata.annotations, ...slotsAfterAnnotation(last, { uid: "a", generation: 2 }) };
  const made = { ...rest, metadata: { ...metadata, uid, annotations, creationTimestamp: formatTime(now - MINUTE) } };
  expect(movesBack(pairOf({ cronJob: over, errand: made }), now)).toContainEqual({ kind: "recordSlot", slot: want });
});

test("an Errand that only shares the name is an obstacle, and is never suspended", () => {
  expect(obstacleTo(pairOf({ errand: stranger }))).toContain("no takeover made it");
  expect(movesBack(pairOf({ errand: stranger }), now)).toEqual([]);
});

test("a run under way is not deleted with an Errand that was handed back, and an undo tells of it", () => {
  const runs = [{ kind: "ErrandRun", metadata: { name: "backup-1" }, status: {} }];
  expect(obstacleTo(pairOf({ errand: errand({ back: {} }), runs }))).toContain("backup-1 has not finished");
  expect(dangersBack(pairOf({ cronJob: over, errand: errand(), runs }))).toEqual([
    { message: expect.stringContaining("does not wait"), blocks: true },
  ]);
});

test.each([
  [{ annotations: { "meta.helm.sh/release-name": "shop" } }, /^Helm may resume/],
  [{ annotations: { "argocd.argoproj.io/tracking-id": "shop" } }, /^Argo CD may resume/],
  [{ labels: { "app.kubernetes.io/instance": "shop" } }, /^Argo CD may resume/],
  [{ labels: { "kustomize.toolkit.fluxcd.io/name": "apps" } }, /^Flux may resume/],
  [{ ownerReferences: [{ kind: "Database", name: "main", controller: true }] }, /^Database main controls/, true],
])("whoever would resume the CronJob is named: %j", (metadata, message, blocks = undefined) => {
  expect(dangersOver(pairOf({ cronJob: cronJob({ metadata }) }))).toEqual([
    { message: expect.stringMatching(message), blocks },
  ]);
});

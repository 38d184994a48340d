import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { CREATED_AT, nativeCluster } from "../../../test/support/native.js";
import { sign } from "../../facts/signature.js";
import { encodeMemory } from "../../model/stored/memory.js";
import { isCopy } from "./copies.js";

const [ERRAND_UID, RUN_UID, TRIGGER, SIGNATURE] = ["errand-uid", "run-uid", "trigger", "signature"].map(
  (name) => `errand.dev/${name}`,
);
const withStatus = { why: because("Frozen") };

test.each([
  ["a new request", {}, undefined, false],
  ["an adopted one", { [RUN_UID]: "uid-run", [ERRAND_UID]: "uid-job" }, undefined, false],
  ["one with another's UID", { [RUN_UID]: "first" }, withStatus, true],
  ["one with its Errand's UID and no status", { [ERRAND_UID]: "uid-job" }, undefined, true],
  ["the same with a status", { [ERRAND_UID]: "uid-job" }, withStatus, false],
  ["one with a trigger written by hand", { [ERRAND_UID]: "uid-job", [TRIGGER]: "{}" }, undefined, false],
  ["a triggered run under a new name", { [ERRAND_UID]: "uid-job", [TRIGGER]: "{}", [SIGNATURE]: "s" }, undefined, true],
])("whether %s is a copy", async (_name, annotations, state, want) => {
  const { errand, ask, request } = nativeCluster();
  const { object, run } = request({}, { annotations, state });
  expect(await ask((cluster) => isCopy(object, run, errand, cluster))).toBe(want);
});

const made = { finalizers: ["errand.dev/until-recorded"], ownerReferences: [{ controller: true }] };
const passed = { sequence: 1, lastCreatedAt: CREATED_AT - 1000 };

test.each([
  ["as it was made", made, {}, false],
  ["without its finalizer", { ...made, finalizers: [] }, {}, true],
  ["without its owner", { ...made, ownerReferences: [] }, {}, true],
  ["that lost them after its first status", { state: withStatus }, {}, false],
  ["that is newer than the cursor that passed it", made, passed, true],
  ["that we did not sign", { annotations: {} }, passed, false],
])("whether a triggered run %s is a copy", async (_name, metadata, memory, want) => {
  const { errand, ask, request } = nativeCluster({}, { status: { memory: { format: 1, ...encodeMemory(memory) } } });
  const trigger = { cause: { type: "Once" }, sequence: 1 };
  const { annotations } = (await ask((cluster) => sign({ metadata: {} }, errand, trigger, cluster))).metadata;
  const { object, run } = request({}, { trigger, annotations, ...metadata });
  expect(await ask((cluster) => isCopy(object, run, errand, cluster))).toBe(want);
});

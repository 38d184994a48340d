import { expect, test } from "vitest";
import { activeRun, because, finishedRun, queuedRun, unstartedRun } from "../../../test/support/engine.js";
import { keyDigest, noteKey, requestKeyGate, whyDuplicate } from "./request-keys.js";

const asked = { key: "ticket", requestDigest: "d" };
const remembering = (record) => ({ keys: record && { [keyDigest("ticket")]: record } });
const duplicate = { why: because("Duplicate") };

test.each([
  ["a queued run takes no key", undefined, queuedRun(asked), undefined],
  ["nor does a run without one", undefined, activeRun(1), undefined],
  ["nor a duplicate", undefined, unstartedRun(1, "Skipped", { ...asked, state: duplicate }), undefined],
  ["a start takes it", undefined, activeRun(1, { key: "ticket" }), [1, "run", ""]],
  ["so does an end without a start", undefined, unstartedRun(1, "Canceled", asked), [1, "run", "d", "Canceled"]],
  ["the outcome is added", [1, "run", "d"], finishedRun(1, "Failed", asked), [1, "run", "d", "Failed"]],
  ["and never replaced", [1, "run", "d", "Failed"], finishedRun(1, "Canceled", asked), [1, "run", "d", "Failed"]],
  ["the first run keeps it", [1, "first"], finishedRun(3, "Failed", asked), [1, "first"]],
])("%s", (_name, known, run, want) => {
  expect(noteKey(remembering(known), run)).toEqual(remembering(want));
});

test("the newest 1,000 keys are kept", () => {
  const keys = Object.fromEntries(
    Array.from({ length: 1000 }, (_, at) => [`k${at}`, [((at + 500) % 1000) + 1, "old"]]),
  );
  const { k500: _oldest, ...rest } = keys;
  expect(noteKey({ keys }, activeRun(2000, asked)).keys).toEqual({ ...rest, ...remembering([2000, "run", "d"]).keys });
});

const rival = (name, createdAt) => queuedRun({ name, createdAt });
test.each([
  ["no rival", [], undefined, undefined],
  ["an older rival", [rival("z", 4)], undefined, "Run z was made for the same key"],
  ["one of the same second, by name", [rival("z", 5), rival("a", 5)], undefined, "Run a was made for the same key"],
  ["no newer one", [rival("a", 6)], undefined, undefined],
  ["one that has started", [activeRun(1, { name: "z", createdAt: 6 })], undefined, "Run z was made for the same key"],
  ["no other duplicate", [unstartedRun(1, "Skipped", { state: duplicate })], undefined, undefined],
  ["a pruned run", [], [1, "z", "d", "Failed"], "Run z was made for the same key, and ended as Failed"],
  ["a pruned namesake", [], [1, "run"], "An earlier run of this name was made for the same key"],
])("a request gives way to %s", (_name, rivals, record, message) => {
  const judge = (key) => whyDuplicate(queuedRun({ key, createdAt: 5 }), rivals, remembering(record));
  expect([judge("ticket"), judge(undefined)]).toEqual([message && { reason: "Duplicate", message }, undefined]);
});

test("runs with one key start one at a time", () => {
  const gate = { label: "a run with the same key", reason: "WaitingForLock", limit: 1, whenFull: "wait" };
  expect(requestKeyGate("refund", "ticket")).toEqual({ ...gate, key: `key/refund/${keyDigest("ticket")}` });
});

test("a key's digest is short, and tells keys apart", () => {
  expect([keyDigest("a").length, keyDigest("a") === keyDigest("b")]).toEqual([20, false]);
});

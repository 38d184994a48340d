import { expect, test } from "vitest";
import { activeRun, because, definitionFacts, inputsAt, queuedRun } from "../../../test/support/engine.js";
import { successorOf } from "./successor.js";

const once = { key: "v1", edit: "e" };
const stuck = { createdAt: 5, fromFile: "a.yaml", requestedBy: "ana", inputs: inputsAt("a", { once }) };
const again = (others) => ({
  runs: [queuedRun({ name: "next", createdAt: 5, fromFile: "a.yaml", requestedBy: "ana", ...others })],
});
const newKey = { inputs: inputsAt("a", { once: { ...once, key: "v2" } }) };

test.each([
  ["nothing, while all is as it was", {}, undefined],
  ["a new key", newKey, "key v2"],
  ["a first key", { run: { inputs: inputsAt("a") } }, "key v1"],
  ["no key that is done", { ...newKey, memory: { onceKeys: ["v1"] } }, undefined],
  ["an edit", { inputs: inputsAt("a", { once: { ...once, edit: "f" } }) }, "an edit"],
  ["a changed input of a key", { inputs: inputsAt("b", { once }) }, "an edit"],
  ["a new revision", { definition: { onChange: {} }, inputs: inputsAt("b") }, "a new revision"],
  ["none without onChange", { inputs: inputsAt("b") }, undefined],
  ["nor without a change", { definition: { onChange: {} } }, undefined],
  ["nothing while suspended", { ...newKey, definition: { suspended: true } }, undefined],
  ["or stalled", { ...newKey, definition: { problem: because("Invalid") } }, undefined],
  ["or without triggers", { inputs: undefined }, undefined],
  ["or in another API", { ...newKey, definition: { replacesStuckRuns: false } }, undefined],
  ["no trigger, if it has no claim", { ...newKey, run: { inputs: undefined } }, undefined],
  ["nothing, if it is a slot's", { ...newKey, run: { trigger: { slot: 1 } } }, undefined],
  ["or a request key's", { ...newKey, run: { key: "ticket" } }, undefined],
  ["the same request again", again(), "run next"],
  ["none from another file", again({ fromFile: "b.yaml" }), undefined],
  ["or from no file", { ...again({ fromFile: undefined }), run: { fromFile: undefined } }, undefined],
  ["or another person", again({ requestedBy: "bo" }), undefined],
  ["or an older one", again({ createdAt: 4 }), undefined],
  ["or one that has started", again({ state: { start: {} } }), undefined],
])("a stuck run gives way to %s", (_name, { run, definition, ...given }, want) => {
  const facts = definitionFacts({
    definition: { replacesStuckRuns: true, once, ...definition },
    inputs: stuck.inputs,
    ...given,
  });
  expect(successorOf(activeRun(1, { ...stuck, ...run }), facts)).toBe(want);
});

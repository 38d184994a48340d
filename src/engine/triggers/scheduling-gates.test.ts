import { describe, expect, test } from "vitest";
import { activeRun, because, finishedRun, queuedRun } from "../../../test/support/engine.js";
import { malformedGate, onceKeysOf, whyGated } from "./scheduling-gates.js";

test.each([
  ["has succeeded, even if it is no longer the present one", { succeeded: ["v2"], present: "v3" }, undefined],
  ["has yet to", { succeeded: ["v1"], present: "v2" }, "WaitingForKey"],
  ["has failed", { succeeded: [], present: "v2", failure: "Exit 1" }, "KeyFailed"],
  ["is not the errand's", { succeeded: [], present: "v1" }, "KeyUnknown"],
  ["names an errand without once", { succeeded: [] }, "NoOnceTrigger"],
  ["names no errand", undefined, "ErrandNotFound"],
])("a gate whose key %s", (_name, keys, want) => {
  expect(whyGated({ errand: "migrate", key: "v2" }, keys)?.reason).toBe(want);
});

describe("a pod behind a gate", () => {
  const once = { key: "v2" };
  const failed = (key) => ({ onceKeys: ["v1"], served: { once: key && { key }, failure: because("Error", "Exit 3") } });

  test.each([
    ["v1", { once }, failed("v2"), [], undefined],
    [
      "v2",
      undefined,
      {},
      [],
      ["ErrandNotFound", ". There is no such Errand in this namespace. Create it, or correct the gate"],
    ],
    ["v2", {}, {}, [], ["NoOnceTrigger", ". That Errand has no triggers.once. Give it one"]],
    ["v2", { once: { key: "" } }, {}, [], ["KeyUnknown", ". That Errand has no key. Set its triggers.once.key to v2"]],
    ["v3", { once }, {}, [], ["KeyUnknown", '. Its key is "v2", and it remembers no success of this one']],
    ["v2", { once }, failed("v0"), [], ["WaitingForKey", ""]],
    ["v2", { once }, failed(), [], ["WaitingForKey", ""]],
    ["v2", { once }, failed("v2"), [finishedRun(1, "Failed")], ["KeyFailed", ". Exit 3"]],
    ["v2", { once }, failed("v2"), [finishedRun(1, "Failed"), queuedRun()], ["WaitingForKey", ""]],
    ["v2", { once }, failed("v2"), [activeRun(1)], ["WaitingForKey", ""]],
    ["v2", { once, problem: because("Invalid", "Bad zone") }, {}, [], ["KeyFailed", ". Bad zone"]],
    ["v2", { once, suspended: true }, {}, [], ["KeyFailed", ". It is suspended"]],
  ])("for key %s of %j is told why (%#)", (key, definition, memory, runs, want) => {
    const why = whyGated({ errand: "migrate", key }, definition && onceKeysOf({ definition, memory, runs }));
    expect(why).toEqual(want && because(want[0], `Held until key ${key} of Errand migrate has succeeded${want[1]}`));
  });

  test("that never opens is told how to write one", () => {
    expect(malformedGate("errand.dev/x")).toEqual(
      because("MalformedGate", expect.stringMatching(/gate errand.dev\/x,.* Write NAME.errand.dev\/KEY,/)),
    );
  });
});

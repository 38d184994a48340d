import fc from "fast-check";
import jsonPatch from "fast-json-patch";
import { expect, test } from "vitest";
import { changesTo } from "./status-patch.js";

test("sends neither the work nor the steps that are unchanged", () => {
  const stored = { work: { large: 1 }, steps: [{ phase: "a" }, { phase: "b" }], reason: "r" };
  expect(changesTo(stored, { work: { large: 1 }, steps: [{ phase: "a" }, { phase: "c" }], reason: undefined })).toEqual(
    [
      { op: "replace", path: "/status/steps/1", value: { phase: "c" } },
      { op: "remove", path: "/status/reason" },
    ],
  );
});

test("turns any status into any other", () => {
  const value = fc.oneof(fc.nat(2), fc.array(fc.nat(2), { maxLength: 2 }));
  const status = fc.dictionary(fc.constantFrom("a", "b", "c"), value, { noNullPrototype: true });
  fc.assert(
    fc.property(status, status, (stored, next) => {
      const { newDocument } = jsonPatch.applyPatch({ status: structuredClone(stored) }, changesTo(stored, next), true);
      expect(newDocument).toEqual({ status: next });
    }),
  );
});

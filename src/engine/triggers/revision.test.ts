import { expect, test } from "vitest";
import { inputsAt } from "../../../test/support/engine.js";
import { changedParts, inputsDigest, knownOnly, rebase, servesTheSame } from "./revision.js";

const revision = (parts, keyId = "k") => ({ keyId, parts });
const served = revision({ same: "1", edited: "1", missing: "1", unseen: "", dropped: "1" });
const parts = { same: "1", edited: "2", missing: "", unseen: "2", added: "2", absent: "" };

test("a part has changed only if both sides are known, under one key", () => {
  expect([revision(parts), revision(parts, "new")].map((current) => changedParts(served, current))).toEqual([
    ["edited", "added"],
    [],
  ]);
});

test("a new baseline keeps the digest of a missing input", () => {
  expect(rebase(served, revision(parts))).toStrictEqual(
    revision({ same: "1", edited: "2", missing: "1", unseen: "2", added: "2" }),
  );
  expect(rebase(served, revision(parts, "new"))).toEqual(revision(parts, "new"));
});

test("a run claims only what it saw", () => {
  expect(knownOnly(revision({ seen: "1", missing: "" }))).toEqual(revision({ seen: "1" }));
});

const earlier = inputsAt("a", { once: { key: "v1" }, after: { up: 1 }, rollouts: { api: "t1.w", web: "t1.w" } });
test.each([
  [{}, true, true],
  [{ revision: revision({ "Secret db": "a", missing: "" }) }, true, true],
  [inputsAt("b"), false, false],
  [{ once: { key: "v2" } }, false, false],
  [{ once: undefined }, false, false],
  [{ after: { up: 2 } }, false, true],
  [{ rollouts: { api: "t2.w", web: "t1.w" } }, false, true],
  [{ rollouts: { api: "", web: "t1.w" } }, false, true],
])("after %j, whether the same is served, and whether its digest is the same", (change, isServed, isSameDigest) => {
  const current = { ...earlier, ...change };
  expect([servesTheSame(earlier, current), servesTheSame(current, earlier)]).toEqual([isServed, isServed]);
  expect(inputsDigest(earlier) === inputsDigest(current)).toBe(isSameDigest);
});

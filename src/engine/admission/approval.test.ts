import { expect, test } from "vitest";
import { because, queuedRun } from "../../../test/support/engine.js";
import { hasNewEntries, refusalOf, tally, whyUnapprovable, whyUnapproved } from "./approval.js";

const entry = (by, digest = "d") => ({ by, digest });
const demand = (...entries) => ({ count: 2, expiresAt: 60_000, entries });
const shown = { digest: "d", generation: 1, inputs: ["i"], redone: ["s"] };
const stored = { ...shown, count: 2, expiresAt: 60_000, by: ["bo"], seen: 1 };
const asked = (approval) => queuedRun({ requestedBy: "ana", state: { approval, requesters: ["ana"] } });

test.each([
  ["a new entry counts", stored, [entry("cy")], shown, true, ["bo", "cy"]],
  ["once for each person", stored, [entry("bo")], shown, true, ["bo"]],
  ["not the requester's", stored, [entry("ana")], shown, true, ["bo"]],
  ["nor one for another digest", stored, [entry("cy", "old")], shown, true, ["bo"]],
  ["nor one that could be forged", stored, [entry("cy")], shown, false, ["bo"]],
  ["nor one that was void before", { ...stored, by: [] }, [], shown, true, []],
  ["nor one from before the digest was shown", undefined, [], shown, true, []],
  ["none outlasts a change", { ...stored, digest: "old" }, [entry("cy")], shown, true, []],
  ["all outlast a wait for an input", stored, [entry("cy")], undefined, true, ["bo", "cy"]],
])("%s", (_name, approval, added, proposal, isEnforced, by) => {
  const entries = [entry("bo"), ...added];
  expect(tally(asked(approval), demand(...entries), proposal, isEnforced)).toEqual({
    ...stored,
    by,
    seen: entries.length,
  });
});

test("no entry counts while there is no digest", () => {
  const approval = { by: [], seen: 0 };
  expect(tally(asked(approval), demand({ by: "bo" }), undefined, true).by).toEqual([]);
});

test.each([
  [undefined, undefined, false],
  [undefined, demand(entry("bo")), true],
  [stored, demand(entry("bo")), false],
  [stored, demand(entry("bo"), entry("cy")), true],
])("whether there are entries to judge (%#)", (approval, given, want) => {
  expect(hasNewEntries(asked(approval), given)).toBe(want);
});

test.each([
  [{ state: { approval: stored, requesters: [""] } }, "but it has no"],
  [{ requestedBy: "ana", state: { approval: stored, requesters: ["ana", ""] } }, "but a run that led to it has no"],
  [
    { trigger: { cause: { type: "After" } }, state: { approval: stored, requesters: [""] } },
    "but a run that led to it has no",
  ],
  [{ state: { approval: stored, requesters: ["ana"] } }, undefined],
  [{ state: { approval: stored } }, undefined],
  [{ state: { requesters: [""] } }, undefined],
])("a request with no name cannot be approved (%#)", (run, words) => {
  expect(whyUnapprovable(queuedRun(run))).toEqual(words && because("RequesterUnknown", expect.stringContaining(words)));
});

test.each([
  [{}, 59_999, undefined],
  [{}, 60_000, because("ApprovalExpired", "Not approved and started by 1970-01-01T00:01:00Z")],
  [{ rejectedBy: "bo" }, 60_000, because("Rejected", "Rejected by bo")],
])("whether %j is refused at %i", (given, now, why) => {
  expect(refusalOf({ ...demand(), ...given }, now)).toEqual(why && { outcome: "Skipped", why });
});

test.each([
  [{ count: 1 }, undefined],
  [{}, "It has 1 of 2 approvals"],
  [{ seen: 2 }, expect.stringMatching(/^It has 1 of 2 approvals. Some that were given do not count/)],
])("what a run with %j waits for", (given, message) => {
  expect(whyUnapproved({ ...stored, ...given })).toEqual(message && because("AwaitingApproval", message));
});

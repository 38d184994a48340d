import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { HOUR } from "../../model/time.js";
import { appliesTo, freezeAt, gatesOf } from "./policies.js";

const once = (name, from, until) => ({ name, kind: "once", from: from * HOUR, until: until * HOUR });
const hourly = (isLeftOut) => ({
  name: "day",
  kind: "recurring",
  durationMs: HOUR,
  starts: { next: (after) => [1, 2].map((n) => Math.floor(after / HOUR) + n).find((hour) => !isLeftOut(hour)) * HOUR },
});

test.each([
  ["one stretch", [once("a", 9, 10)], "a of ErrandPolicy p lasts until 1970-01-01T10:00:00Z"],
  ["stretches in a row", [hourly((hour) => hour === 16)], "day of ErrandPolicy p lasts until 1970-01-01T16:00:00Z"],
  [
    "another freeze that overlaps it",
    [once("a", 9, 10), once("b", 8, 12), once("c", 13, 14)],
    "a of ErrandPolicy p and those that follow it last until 1970-01-01T12:00:00Z",
  ],
  ["no gap at all", [hourly(() => false)], "day of ErrandPolicy p is followed by others, with no end in sight"],
])("a freeze says when work may really start: %s", (_name, freezes, words) => {
  expect(freezeAt([{ name: "p", freezes }], 9.5 * HOUR)).toEqual({
    why: { reason: "Frozen", message: `Freeze ${words}` },
    until: 10 * HOUR,
  });
});

test("a policy applies where both selectors match", () => {
  const [yes, no] = [{ a: "b" }, {}];
  const policy = { namespaceSelector: { matchLabels: yes }, selector: { matchLabels: yes } };
  expect([appliesTo(policy, yes, yes), appliesTo(policy, yes, no), appliesTo(policy, no, yes)]).toEqual([
    true,
    false,
    false,
  ]);
});

test("a policy's limit is a gate for the whole cluster", () => {
  const gate = {
    label: "ErrandPolicy p (limit 2)",
    reason: "PolicyLimit",
    limit: 2,
    whenFull: "wait",
    clusterWide: true,
  };
  expect(gatesOf([{ name: "freeze" }, { name: "p", limit: 2 }])).toEqual([
    { ...gate, key: expect.stringMatching(/\bp$/) },
  ]);
});

test("a freeze includes its start and excludes its end", () => {
  const policies = [
    { name: "p", freezes: [once("a", 9, 10), { kind: "recurring", durationMs: 1, starts: { next: () => undefined } }] },
  ];
  expect([9 * HOUR - 1, 9 * HOUR, 10 * HOUR].map((at) => freezeAt(policies, at)?.until)).toEqual([
    undefined,
    10 * HOUR,
    undefined,
  ]);
});

test("a freeze that cannot be read holds for good", () => {
  expect(freezeAt([{ name: "p", freezes: [{ name: "a", kind: "unreadable" }] }], 1)).toEqual({
    why: because("Frozen", "Freeze a of ErrandPolicy p cannot be read, and holds until it is mended"),
  });
});

import { expect, test } from "vitest";
import { awaitsRecord, decideMember } from "./member.js";
import { recordMembers, renderSet } from "./status.js";

const MARK = "errand.dev/suspended-by-set";
const [NOW, SOON, LATER] = [Date.UTC(2030, 0), "2030-02-01T00:00:00Z", "2030-03-01T00:00:00Z"];
const setOf = ({ triggers = {}, metadata = { labels: { tier: "backup" } }, ...spec } = {}, own = {}) => ({
  apiVersion: "errand.dev/v1",
  kind: "ErrandSet",
  metadata: { name: "backup", uid: "set", generation: 1, ...own },
  spec: {
    namespaceSelector: { matchLabels: { role: "tenant" } },
    template: { metadata, spec: { triggers: { suspend: false, ...triggers }, script: { source: "a" }, ...spec } },
  },
});
const tenant = { metadata: { name: "a", uid: "first", labels: { role: "tenant" } } };
const former = { metadata: { name: "a" } };

function merged(target, patch) {
  if (patch === null || typeof patch !== "object" || Array.isArray(patch)) return patch;
  const entries = Object.entries(patch).filter(([, value]) => value !== undefined);
  const all = { ...target, ...Object.fromEntries(entries.map(([key, value]) => [key, merged(target?.[key], value)])) };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
}

/** Each step is a set, a namespace, or a person's patch. The set must settle after one write. */
function play(...steps) {
  let [set, namespace, errand] = [setOf(), tenant, undefined];
  for (const step of [set, ...steps]) {
    if (step.kind) set = step;
    else if (step === tenant || step === former) namespace = step;
    else errand = merged(errand, step);
    const write = decideMember(set, { namespace, errand });
    if (write) errand = merged(errand, write.manifest ?? write.patch);
    expect(decideMember(set, { namespace, errand })).toBeUndefined();
  }
  return errand;
}

const person = (triggers) => ({ spec: { triggers } });
const off = setOf({ triggers: { suspend: true } });

test.each([
  ["a new member", [], { suspend: false }, undefined],
  ["a namespace that left", [former], { suspend: true }, "namespace"],
  ["one that came back", [former, tenant], { suspend: false }, undefined],
  ["a person's suspension", [person({ suspend: true }), setOf({ warnAfter: "1m" })], { suspend: true }, undefined],
  ["that, while the label flaps", [person({ suspend: true }), former, tenant], { suspend: true }, undefined],
  [
    "that, while the template's comes and goes",
    [person({ suspend: true }), off, setOf()],
    { suspend: true },
    undefined,
  ],
  ["the template's", [off], { suspend: true }, "template"],
  ["the template's, lifted", [off, setOf()], { suspend: false }, undefined],
  ["the template's, resumed by a person", [off, person({ suspend: false })], { suspend: true }, "template"],
  ["the template's, where the label flaps", [off, former, tenant], { suspend: true }, "template"],
  [
    "a person's end",
    [person({ suspendUntil: SOON }), former, tenant],
    { suspend: false, suspendUntil: SOON },
    undefined,
  ],
  [
    "the template's end, removed",
    [setOf({ triggers: { suspendUntil: SOON } }), setOf()],
    { suspend: false },
    undefined,
  ],
  [
    "a person's end that is later than the template's",
    [setOf({ triggers: { suspendUntil: SOON } }), person({ suspendUntil: LATER }), setOf()],
    { suspend: false, suspendUntil: LATER },
    undefined,
  ],
])("suspension: %s", (_name, steps, triggers, mark) => {
  const { spec, metadata } = play(...steps);
  expect([spec.triggers, metadata.annotations[MARK]]).toEqual([triggers, mark]);
});

test("an edit of a member is undone, and what left the template goes", () => {
  const edit = { metadata: { labels: { tier: null, mine: "x" } }, spec: { script: { source: "b" }, warnAfter: "1m" } };
  expect(play(edit)).toMatchObject({ metadata: { labels: { tier: "backup", mine: "x" } } });
  expect(play(edit).spec).toEqual(setOf().spec.template.spec);
  const { metadata } = play(setOf({ metadata: { annotations: { a: "1" } } }), setOf({ metadata: {} }));
  expect([metadata.labels, metadata.annotations.a]).toEqual([{ "errand.dev/set": "backup" }, undefined]);
});

test("nulls in a pod template, or a spoilt mark, cause no endless writes", () => {
  play(setOf({ template: { metadata: { creationTimestamp: null } } }));
  for (const text of ["{", "null", '{"labels":7}'])
    expect(play({ metadata: { annotations: { "errand.dev/set-applied": text } } })).toEqual(play());
});

const stranger = { ...play(), metadata: { ...play().metadata, ownerReferences: [{ uid: "an earlier set" }] } };

test.each([
  ["a stranger's Errand", setOf({ warnAfter: "1m" }), tenant, stranger],
  ["that, in a namespace that does not match", setOf(), former, stranger],
  ["a namespace that does not match", setOf(), former, undefined],
  ["one that is being deleted", setOf(), merged(tenant, { metadata: { deletionTimestamp: SOON } }), undefined],
  ["a set that is being deleted", setOf({}, { deletionTimestamp: SOON }), tenant, undefined],
])("nothing is written for %s", (_name, set, namespace, errand) => {
  expect(decideMember(set, { namespace, errand })).toBeUndefined();
});

const RECREATED = "errand.dev/recreated-by-set";
const withRecord = (set, createdIn = { one: ["first"] }) => ({ ...set, status: { createdIn } });

test.each([
  ["a new member", setOf(), play(), true],
  ["one that is recorded", withRecord(setOf()), play(), false],
  ["one whose set is gone", undefined, play(), false],
  ["one whose set is going", setOf({}, { deletionTimestamp: SOON }), play(), false],
  ["one that was orphaned", setOf(), stranger, false],
  ["a cached one of an earlier namespace", setOf(), merged(play(), { metadata: { finalizers: null } }), false],
])("the finalizer of %s", (_name, set, errand, stays) => {
  expect(awaitsRecord(set, { namespace: tenant, errand })).toBe(stays);
});

test("an install records its new members, and forgets only its own namespaces that are gone", () => {
  const set = withRecord(setOf(), { one: ["gone", "unserved"], two: ["unseen"] });
  const targets = [{ namespace: tenant, errand: play() }];
  expect(recordMembers(set, "one", targets, new Set(["first", "unserved"]))).toEqual({
    one: ["unserved", "first"],
    two: ["unseen"],
  });
});

const [v1, v2, onChange] = [{ once: { key: "v1" } }, { once: { key: "v2" } }, { onChange: {} }];
const otherWork = { script: { source: "b" } };

test.each([
  ["as it was", { triggers: v1 }, { triggers: v1 }, true],
  ["with other work for the same key", { triggers: v1 }, { triggers: v1, ...otherWork }, true],
  ["with a new key", { triggers: v1 }, { triggers: v2 }, false],
  ["with a first key", {}, { triggers: v1 }, false],
  ["with one trigger fewer", { triggers: { ...v1, ...onChange } }, { triggers: v1 }, true],
  ["with an edit that is no new work", { triggers: onChange }, { triggers: onChange, warnAfter: "1m" }, true],
  ["with new work on change", { triggers: onChange }, { triggers: onChange, ...otherWork }, false],
])("a member that replaces a deleted one is marked, and then the template is %s", (_name, before, after, isMarked) => {
  const errand = decideMember(withRecord(setOf(before)), { namespace: tenant }).manifest;
  expect(errand.metadata.annotations).toHaveProperty([RECREATED]);
  const write = decideMember(withRecord(setOf(after)), { namespace: tenant, errand });
  expect(RECREATED in merged(errand, write?.patch ?? {}).metadata.annotations).toBe(isMarked);
});

test("a namespace that was made again gets a first member", () => {
  const namespace = merged(tenant, { metadata: { uid: "second" } });
  const { manifest } = decideMember(withRecord(setOf({ triggers: v1 })), { namespace });
  expect(manifest.metadata.annotations).not.toHaveProperty([RECREATED]);
});

const reporting = (types, more = {}, member = play()) =>
  merged(member, {
    metadata: { generation: 1 },
    status: {
      observedGeneration: 1,
      conditions: ["Ready", "Stalled"].map((type) => ({
        type,
        status: types === type ? "True" : "False",
        message: "",
      })),
      ...more,
    },
  });
const holding = ({ conditions }) => conditions.filter(({ status }) => status === "True").map(({ type }) => type);

test.each([
  ["a ready member", { errand: reporting("Ready") }, "Ready", { ready: 1 }],
  ["no member yet", {}, "Reconciling", { pending: 1 }],
  ["a member's once under way", { errand: reporting("") }, "Reconciling", { pending: 1 }],
  ["an old template's success", { errand: reporting("Ready", {}, play(off)) }, "Reconciling", { pending: 1 }],
  ["an old generation's", { errand: reporting("Ready", { observedGeneration: 0 }) }, "Reconciling", { pending: 1 }],
  ["a stalled member", { errand: reporting("Stalled") }, "Stalled", { failing: 1 }],
  ["a refused write", { refusal: "quota" }, "Stalled", { failing: 1 }],
  ["a stranger", { errand: stranger }, "Stalled", { conflicts: 1 }],
  ["a failed nightly run", { errand: reporting("Ready", { lastRun: { phase: "Failed" } }) }, "Ready", { failing: 1 }],
  ["a former tenant", { namespace: former, errand: reporting("Stalled", {}, play(former)) }, "Ready", { suspended: 1 }],
])("the status with %s", (_name, target, condition, counts) => {
  const status = renderSet(setOf(), "one", [{ namespace: tenant, ...target }], NOW);
  expect([holding(status), status]).toMatchObject([[condition], { namespaces: 1, ...counts }]);
});

test("installs add up and agree, ten are named, and an edit drops what an install last said", () => {
  const many = Array.from({ length: 12 }, (_, n) => ({ namespace: merged(tenant, { metadata: { name: `n${n}` } }) }));
  const mine = [{ namespace: tenant, errand: stranger }];
  const first = renderSet(setOf(), "one", many, NOW);
  const both = renderSet({ ...setOf(), status: first }, "two", mine, NOW);
  expect(both).toMatchObject({
    namespaces: 13,
    pending: 12,
    conflicts: 1,
    exceptions: { length: 10, 0: { namespace: "a" } },
  });
  expect(renderSet({ ...setOf(), status: both }, "one", many, NOW + 5000)).toEqual(both);
  expect(renderSet({ ...setOf({}, { generation: 2 }), status: both }, "two", mine, NOW).namespaces).toBe(1);
});

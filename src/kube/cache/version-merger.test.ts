import fc from "fast-check";
import { expect, test } from "vitest";
import { Store } from "./store.js";
import { VersionMerger } from "./version-merger.js";

const at = (version, more = {}) => ({
  metadata: { namespace: "n", name: "a", uid: "u", resourceVersion: String(version), ...more },
});

function replicaOf(trim = (object) => object) {
  const changes = [];
  const parity = ({ metadata }) => [String(metadata.resourceVersion % 2)];
  const store = new Store({ parity }, (before, after) => changes.push([before, after]));
  return { store, changes, replica: new VersionMerger(store, undefined, trim) };
}

const event = (type, object) => (replica) => replica.event({ type, object });
const observe = (object) => (replica) => replica.observe(object);
const forget = (object) => (replica) => replica.forget(object);
const page =
  (version, ...items) =>
  (replica) =>
    replica.page(items, String(version));
const listed = (replica) => replica.listed();
const deleting = { deletionTimestamp: "2030-01-01T00:00:00Z", deletionGracePeriodSeconds: 0 };
const hidden = { labels: { hidden: "yes" } };

test.each([
  ["an echo is no news", [observe(at(12)), event("MODIFIED", at(12))], "10>12"],
  ["an older event undoes no write", [observe(at(13)), event("MODIFIED", at(12))], "10>13"],
  ["an older snapshot undoes no write", [observe(at(13)), page(12, at(11)), listed], "10>13"],
  ["an older snapshot undoes no creation", [observe(at(13, { name: "b" })), page(12, at(10)), listed], ">13"],
  ["a late reply resurrects nothing", [event("DELETED", at(13)), observe(at(12))], "10>"],
  ["a relist notices a deletion", [page(20), listed, observe(at(12))], "10>"],
  ["a relist passes over what is unchanged", [page(20, at(10)), listed], ""],
  ["a forgotten object stays gone", [forget(at(10)), event("MODIFIED", at(12)), observe(at(13))], "10>"],
  ["forgetting spares a namesake", [forget(at(5, { uid: "old" }))], ""],
  ["a namesake is a removal and an addition", [observe(at(13, { uid: "v" })), event("DELETED", at(12))], "10> >13"],
  ["losing the last finalizer is a deletion", [observe(at(10, deleting))], "10>"],
  ["a finalizer keeps the object", [observe(at(11, { ...deleting, finalizers: ["f"] }))], "10>11"],
  ["a grace period keeps the object", [observe(at(11, { ...deleting, deletionGracePeriodSeconds: 30 }))], "10>11"],
  ["an older event undoes no trimming", [observe(at(13, hidden)), event("MODIFIED", at(12))], "10>"],
  ["a late reply undoes no trimming by a page", [page(20, at(15, hidden)), observe(at(12)), listed], "10>"],
  [
    "a reply that the watch never echoes leaves",
    [observe(at(11, { name: "b" })), event("BOOKMARK", at(12))],
    ">11 11>",
  ],
  ["a cluster restored from a backup is believed", [observe(at(15)), page(7, at(6)), listed], "10>15 15>6"],
])("%s", (_name, steps, want) => {
  const { replica, changes } = replicaOf((object) => (object.metadata.labels?.hidden ? undefined : object));
  for (const step of [page(10, at(10)), listed, ...steps]) step(replica);
  const told = changes.slice(1).map((pair) => pair.map((object) => object?.metadata.resourceVersion).join(">"));
  expect(told.join(" ")).toBe(want);
});

test("tombstones are bounded", () => {
  const { replica, store } = replicaOf();
  for (let uid = 0; uid <= 20_000; uid++) replica.forget(at(1, { uid: String(uid) }));
  replica.observe(at(2, { name: "oldest", uid: "0" }));
  replica.observe(at(3, { name: "recent", uid: "10000" }));
  expect([...store.objects.keys()]).toEqual(["n/oldest"]);
});

test("however replies, events and relists interleave, nothing moves back and the cache ends up right", () => {
  const kinds = fc.constantFrom("write", "write", "delete", "event", "reply", "reply", "forget", "relist", "bookmark");
  fc.assert(
    fc.property(fc.array(fc.tuple(kinds, fc.nat(1000)), { maxLength: 120, size: "max" }), (steps) => {
      const { replica, store, changes } = replicaOf();
      const log = [];
      const stateAt = (version) => {
        const last = new Map(log.slice(0, version).map((entry) => [entry.object.metadata.name, entry]));
        return [...last.values()].filter(({ type }) => type !== "DELETED").map(({ object }) => object);
      };
      let delivered = 0;
      for (const [kind, pick] of steps) {
        const name = "abc"[pick % 3];
        const uid = stateAt(log.length).find(({ metadata }) => metadata.name === name)?.metadata.uid;
        const next = at(log.length + 1, { name, uid: uid ?? `u${log.length}` });
        const past = log[pick % log.length];
        if (kind === "write") log.push({ type: uid ? "MODIFIED" : "ADDED", object: next });
        if (kind === "delete" && uid) log.push({ type: "DELETED", object: next });
        if (kind === "event" && delivered < log.length) replica.event(log[delivered++]);
        if (kind === "bookmark") replica.event({ type: "BOOKMARK", object: at(delivered) });
        if (kind === "reply" && past && past.type !== "DELETED") replica.observe(past.object);
        if (kind === "forget" && past?.type === "DELETED") replica.forget(past.object);
        if (kind === "relist") {
          delivered += pick % (log.length - delivered + 1);
          replica.page(stateAt(delivered), String(delivered));
          replica.listed();
        }
      }
      for (const entry of log.slice(delivered)) replica.event(entry);

      const [newest, gone] = [new Map(), new Set()];
      for (const [before, after] of changes) {
        const { name, uid, resourceVersion } = (after ?? before).metadata;
        expect(gone.has(uid)).toBe(false);
        if (after) expect(Number(resourceVersion)).toBeGreaterThan(newest.get(name) ?? 0);
        else gone.add(uid);
        newest.set(name, Number(resourceVersion));
      }
      const truth = stateAt(log.length);
      expect(new Set(store.objects.values())).toEqual(new Set(truth));
      const odd = truth.filter(({ metadata }) => metadata.resourceVersion % 2);
      expect(new Set(store.byIndex("parity", "1"))).toEqual(new Set(odd));
    }),
    { numRuns: 200 },
  );
});

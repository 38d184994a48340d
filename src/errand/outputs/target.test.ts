import fc from "fast-check";
import { expect, test } from "vitest";
import { refusal, storingOf } from "./target.js";
import { newestVersion, VERSION_OF_LABEL } from "./versions.js";

const secret = { kind: "Secret", name: "db" };
const configMap = { kind: "ConfigMap", name: "db" };
const shared = { name: "db", resourceVersion: "9", annotations: { "errand.dev/writable-by": "other, rotate" } };

function merged(base, changes) {
  if (typeof changes !== "object") return changes;
  const result = new Map(Object.entries(base ?? {}));
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) result.delete(key);
    else result.set(key, merged(result.get(key), value));
  }
  return Object.fromEntries(result);
}

/** The objects as the chores leave them, by name. */
function objectsFrom(...initial) {
  const objects = new Map(initial.map((object) => [object.metadata.name, object]));
  let count = 0;

  function plan(output, values, logicalTime, errandName = "rotate") {
    const versions = [...objects.values()].filter(({ metadata }) => metadata.labels?.[VERSION_OF_LABEL]);
    return storingOf({
      output,
      data: new Map(Object.entries(values).map(([key, value]) => [key, Buffer.from(value)])),
      errandName,
      namespace: "ns",
      runUid: `run-${logicalTime}`,
      stamp: { definitionUid: errandName, logicalTime },
      existing: objects.get(output.name),
      versions,
      latestVersion: newestVersion(output, versions),
      isTaken: (name) => objects.has(name),
    });
  }

  function apply(write) {
    const { name } = write.at ?? write.manifest.metadata;
    const old = objects.get(name);
    const resourceVersion = `${++count}`;
    if (write.kind === "create") {
      expect(old).toBeUndefined();
      objects.set(name, merged(write.manifest, { metadata: { uid: `uid-${count}`, resourceVersion } }));
    } else if (write.kind === "patch") {
      expect(write.patch.metadata.resourceVersion).toBe(old.metadata.resourceVersion);
      objects.set(name, merged(merged(old, write.patch), { metadata: { resourceVersion } }));
    } else {
      expect(write.uid).toBe(old.metadata.uid);
      objects.delete(name);
    }
  }

  function save(...run) {
    const writes = plan(...run).value.writes ?? [];
    writes.forEach(apply);
    return writes.map(({ kind }) => kind);
  }

  return { objects, plan, apply, save };
}

const own = { annotations: { "errand.dev/owner": "rotate" } };
const grant = { annotations: { "errand.dev/writable-by": "rotate,x" } };

test.each([
  ["a new target", {}, undefined, undefined],
  ["its own", grant, { metadata: own }, undefined],
  ["one that lets it in", {}, { metadata: shared }, undefined],
  ["a stranger's", {}, { metadata: {} }, "OutputNotOwned"],
  ["another errand's", {}, { metadata: { annotations: { "errand.dev/owner": "rotate2" } } }, "OutputNotOwned"],
  ["an immutable one", {}, { metadata: own, immutable: true }, "OutputNotWritable"],
  ["one of another type", {}, { metadata: own, type: "kubernetes.io/tls" }, "OutputNotWritable"],
  ["one being deleted", {}, { metadata: { ...own, deletionTimestamp: "t" } }, "OutputNotWritable"],
  ["a guest claiming ownership", own, { metadata: shared }, "OutputNotWritable"],
  ["a guest inviting others", grant, { metadata: shared }, "OutputNotWritable"],
])("refusal of %s", (_name, output, existing, reason) => {
  expect(refusal({ ...secret, ...output }, existing, "rotate")?.reason).toBe(reason);
});

test("creates a target that belongs to the errand by name alone", () => {
  const { objects, save } = objectsFrom();
  save({ ...secret, type: "x/y", labels: { team: "a" } }, { key: "abc" }, 1);
  expect(objects.get("db")).toMatchObject({
    type: "x/y",
    data: { key: "YWJj" },
    metadata: { namespace: "ns", labels: { team: "a" }, ...own },
  });
  expect(objects.get("db").metadata.ownerReferences).toBeUndefined();
});

test("replaces only what this errand wrote before, and does not take ownership", () => {
  const { objects, save } = objectsFrom({ metadata: { ...shared, labels: { theirs: "1" } }, data: { theirs: "1" } });
  save({ ...configMap, labels: { old: "1" }, annotations: { old: "1" } }, { old: "1", moved: "1" }, 1);
  save(configMap, { moved: "3" }, 3, "other");
  save({ ...configMap, labels: { new: "2" } }, { ["__proto__"]: "2" }, 2);
  const { data, metadata } = objects.get("db");
  expect(JSON.stringify(data)).toBe('{"theirs":"1","moved":"3","__proto__":"2"}');
  expect(metadata.labels).toEqual({ theirs: "1", new: "2" });
  expect(Object.keys(metadata.annotations)).toEqual(["errand.dev/writable-by", "errand.dev/written"]);
});

test("an unchanged value still shuts out older runs, of any errand", () => {
  const { save } = objectsFrom({ metadata: shared });
  save(secret, { key: "a" }, 1);
  expect(save(secret, { key: "a" }, 4)).toEqual(["patch"]);
  expect(save(secret, { key: "b" }, 2)).toEqual([]);
  expect(save(secret, { key: "b" }, 3, "other")).toEqual([]);
});

test("a ConfigMap's key moves between data and binaryData", () => {
  const { objects, save } = objectsFrom();
  save(configMap, { a: "text", b: Buffer.from([255]) }, 1);
  save(configMap, { a: "\0", b: "\ufefftext\r\n" }, 2);
  const { data, binaryData } = objects.get("db");
  expect([data, binaryData]).toEqual([{ b: "\ufefftext\r\n" }, { a: "AA==" }]);
});

test("mends a damaged record without removing anything", () => {
  const annotations = { ...own.annotations, "errand.dev/written": "{" };
  const { objects, save } = objectsFrom({ metadata: { ...shared, annotations }, data: { old: "1" } });
  save(configMap, { key: "2" }, 1);
  expect(objects.get("db").data).toEqual({ old: "1", key: "2" });
  expect(save(configMap, { key: "2" }, 1)).toEqual([]);
});

test.each([
  ["kubernetes.io/tls", { "tls.crt": "x" }, { "tls.crt": "x", "tls.key": "x" }],
  ["kubernetes.io/basic-auth", { user: "x" }, { password: "x" }],
  ["kubernetes.io/ssh-auth", { "ssh-privatekey": "" }, { "ssh-privatekey": "x" }],
  ["kubernetes.io/dockerconfigjson", { ".dockerconfigjson": "x" }, { ".dockerconfigjson": "{}" }],
  ["kubernetes.io/dockercfg", { other: "{}" }, { ".dockercfg": "{}" }],
])("knows what %s needs", (type, bad, good) => {
  const { plan } = objectsFrom();
  expect(plan({ ...secret, type }, bad, 1).why.reason).toBe("OutputMalformed");
  expect(plan({ ...secret, type }, good, 1).kind).toBe("ok");
});

test("checks again at the save, counting what the target already holds", () => {
  const { plan } = objectsFrom({ metadata: shared, data: { theirs: "x".repeat(1024 * 1024) } });
  expect(plan(configMap, { key: "x" }, 1, "stranger").why.reason).toBe("OutputNotOwned");
  expect(plan(configMap, { key: "x" }, 1).why.reason).toBe("OutputTooLarge");
});

test("makes a version for each change and prunes only its own", () => {
  const copy = { metadata: { name: "backup", labels: { [VERSION_OF_LABEL]: "db", "errand.dev/version": "1" } } };
  const { objects, save } = objectsFrom(copy, { metadata: { name: "db-v2" } });
  const output = { ...configMap, versions: 2 };
  expect(["a", "a", "b", "a"].map((key, logicalTime) => save(output, { key }, logicalTime))).toEqual([
    ["create", "create"],
    ["patch"],
    ["patch", "create"],
    ["patch", "create", "delete"],
  ]);
  expect([...objects.keys()]).toEqual(["backup", "db-v2", "db", "db-v3", "db-v4"]);
  expect(objects.get("db-v4")).toMatchObject({ immutable: true, data: { key: "a" } });
});

test("a crash after any chore changes nothing, and the newest run wins", () => {
  const values = fc.dictionary(fc.constantFrom("a", "b"), fc.constantFrom("1", "2", "\0"), { minKeys: 1 });
  const runs = fc.uniqueArray(fc.tuple(values, fc.nat(20)), {
    selector: ([, logicalTime]) => logicalTime,
    minLength: 1,
  });
  const outputs = fc.record({
    kind: fc.constantFrom("Secret", "ConfigMap"),
    name: fc.constantFrom("db", "n".repeat(253)),
    versions: fc.integer({ min: 1, max: 3 }),
  });
  const contentOf = ({ data, binaryData }) => ({ data, binaryData });
  const property = fc.property(outputs, runs, (output, given) => {
    const [steady, crashing, newestOnly] = [objectsFrom(), objectsFrom(), objectsFrom()];
    for (const run of given) {
      for (const _ of steady.save(output, ...run)) crashing.apply(crashing.plan(output, ...run).value.writes[0]);
      expect(crashing.plan(output, ...run).value.writes ?? []).toEqual([]);
    }
    expect(crashing.objects).toEqual(steady.objects);
    newestOnly.save(output, ...given.toSorted(([, a], [, b]) => b - a)[0]);
    const want = contentOf(newestOnly.objects.get(output.name));
    const [target, ...versions] = steady.objects.values();
    expect([contentOf(target), contentOf(versions.at(-1))]).toEqual([want, want]);
    expect(versions.length).toBeLessThanOrEqual(output.versions);
    expect(versions.at(-1).metadata.name.length).toBeLessThanOrEqual(253);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

import { expect, test } from "vitest";
import { secret } from "../../../../test/support/manifests.js";
import { Q, quarksJob, versionLabels } from "../../../../test/support/quarks.js";
import { clusterOf, stored } from "../../../../test/support/quarks-objects.js";
import { workOf } from "../spec.js";
import { saveOf } from "./save.js";

const own = { [`${Q}container-name`]: "a" };

/** `files` are by `container/file`. Containers a and b exit 0 unless `exits` says otherwise. */
function save(outputMap, files, { existing = [], exits = {}, ...output } = {}) {
  const containers = [{ name: "a" }, { name: "b" }];
  const object = stored(quarksJob("q", "once", { spec: { containers } }, { output: { outputMap, ...output } }));
  const containerStatuses = containers.map(({ name }) => ({
    name,
    state: { terminated: { exitCode: exits[name] ?? 0 } },
  }));
  const pod = { metadata: {}, spec: { restartPolicy: "Never" }, status: { containerStatuses } };
  const collected = {
    files: new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])),
    problems: [],
  };
  const { targets, problem } = saveOf(
    object,
    workOf(object.spec).value,
    { pod, collected, succeeded: Object.keys(exits).length === 0 },
    clusterOf(existing),
  );
  return { writes: targets.flatMap(({ writes }) => writes), stored: targets.map(({ output }) => output), problem };
}

const one = (options, text, more) => save({ a: { o: { name: "s", ...options } } }, { "a/o": text }, more);
const written = ({ writes }) => writes.map(({ manifest, at }) => (manifest?.metadata ?? at).name);

test("a first version has quarks-job's labels, annotation and owner", () => {
  const owner = {
    apiVersion: `${Q}v1alpha1`,
    kind: "QuarksJob",
    name: "q",
    uid: "uid-q",
    controller: true,
    blockOwnerDeletion: false,
  };
  const metadata = {
    namespace: "ns",
    labels: { ...own, ...versionLabels(1).labels },
    annotations: { [`${Q}source-description`]: "created by quarksJob" },
    ownerReferences: [owner],
  };
  const { writes } = one(
    { name: "My_Db", versioned: true, persistencemethod: "fan-out" },
    '{"X": "{\\"k\\": \\"é\\", \\"n\\": null}"}',
  );
  expect(writes.map(({ manifest }) => manifest)).toEqual([
    { ...secret("my-db-x-v1", { k: "é", n: "" }, metadata), type: "Opaque" },
  ]);
});

test("an unversioned Secret is replaced whole, and left alone if it is already right", () => {
  const old = secret("s", { old: "1" }, { labels: { old: "1" }, annotations: { old: "1" }, ownerReferences: [{}] });
  expect(one({}, '{"k": "v"}', { existing: [old] }).writes[0].patch).toEqual({
    metadata: {
      labels: { old: null, ...own },
      annotations: { old: null },
      ownerReferences: null,
      resourceVersion: "1",
    },
    data: { old: null, k: "dg==" },
  });
  expect(one({}, '{"k": "v"}', { existing: [secret("s", { k: "v" }, { labels: own })] }).writes).toEqual([]);
});

const latest = (data, labels) => secret("s-v7", data, { labels: { ...own, ...versionLabels(7).labels, ...labels } });

test.each([
  ["equal data", latest({ k: "v" }), '{"k": "v"}', {}, []],
  ["other data", latest({ k: "v" }), '{"k": "w"}', {}, ["s-v8"]],
  ["a changed label", latest({ k: "v" }, { l: "1" }), '{"k": "v"}', { l: "2" }, ["s-v8"]],
  ["someone else's label", latest({ k: "v" }, { foreign: "1" }), '{"k": "v"}', {}, []],
  ["empty output again", { ...latest({}), data: undefined }, "{}", {}, []],
])("versions: %s", (_name, existing, text, secretLabels, want) => {
  expect(written(one({ versioned: true }, text, { existing: [existing], secretLabels }))).toEqual(want);
});

test.each([
  ["not JSON", {}, '{"k": "hunter2"', "OutputMalformed", "must be one JSON object"],
  ["an empty file", {}, "", "OutputMalformed", "must be one JSON object"],
  ["a list", {}, '["hunter2"]', "OutputMalformed", "must be one JSON object"],
  ["a nested object", {}, '{"k": {"p": "hunter2"}}', "OutputMalformed", "key k must be a string"],
  ["a bad key", {}, '{"hunter2 !": ""}', "OutputMalformed", "a key is not valid"],
  [
    "fan-out of plain text",
    { persistencemethod: "fan-out" },
    '{"k": "hunter2"}',
    "OutputMalformed",
    "the text in key k",
  ],
  [
    "two keys, one name",
    { persistencemethod: "fan-out" },
    '{"k": "{}", "K": "{}"}',
    "OutputRefused",
    "s-k would be written twice",
  ],
  ["no name", { name: "" }, "{}", "OutputRefused", "cannot name a Secret"],
  [
    "no room for the version",
    { name: "n".repeat(251), versioned: true },
    "{}",
    "OutputRefused",
    "cannot name a Secret",
  ],
  ["a stranger under the next version's name", { versioned: true }, "{}", "OutputRefused", "s-v1 is not labelled"],
  ["a target of another type", { name: "tls" }, "{}", "OutputRefused", "not Opaque"],
])("%s is refused without quoting a value", (_name, options, text, reason, words) => {
  const got = one(options, text, {
    existing: [secret("s-v1", {}), { ...secret("tls", {}), type: "kubernetes.io/tls" }],
  });
  expect(got).toEqual({ writes: [], stored: [], problem: { reason, message: expect.stringContaining(words) } });
  expect(got.problem.message).not.toContain("hunter2");
});

const both = { a: { 1: { name: "a1" }, 2: { name: "a2" } }, b: { 1: { name: "b1" } } };
const good = { "a/1": "{}", "a/2": "{}", "b/1": "{}" };

test.each([
  [
    "one bad file holds back all of its container's, and no other's",
    { ...good, "a/2": "{" },
    {},
    ["b1"],
    "OutputMalformed",
  ],
  ["a file is missing after success", { "a/1": "{}", "b/1": "{}" }, {}, ["b1"], "OutputMissing"],
  ["a sibling's failure holds nothing back", good, { exits: { a: 1 } }, ["b1"], undefined],
  ["writeOnFailure, with any code", good, { exits: { a: 137 }, writeOnFailure: true }, ["a1", "a2", "b1"], undefined],
  [
    "a crash before a file is written",
    { "a/1": "{}" },
    { exits: { a: 1, b: 1 }, writeOnFailure: true },
    ["a1"],
    undefined,
  ],
])("%s", (_name, files, more, want, reason) => {
  const got = save(both, files, more);
  expect([written(got), got.problem?.reason]).toEqual([want, reason]);
});

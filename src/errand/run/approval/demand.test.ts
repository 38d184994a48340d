import { expect, test } from "vitest";
import { activeRun, because } from "../../../../test/support/engine.js";
import { CREATED_AT, errandSpecOf, nativeCluster, shellScript } from "../../../../test/support/native.js";
import { configMaps } from "../../../kube/objects.js";
import { approvalProblem, errandApprovals } from "./demand.js";

const HOUR = 3_600_000;
const approvals = [{ by: "bo", digest: "d" }];

test.each([
  ["one person, within a day", {}, {}, undefined, { count: 1, expiresAt: CREATED_AT + 24 * HOUR, entries: [] }],
  [
    "what its Errand says, from its time on",
    { count: 2, expiresAfter: "4h" },
    { startAfter: "2020-01-01T01:00:00Z", approvals, rejectedBy: "cy" },
    undefined,
    { count: 2, expiresAt: CREATED_AT + 5 * HOUR, entries: approvals, rejectedBy: "cy" },
  ],
  ["nothing once it has started", {}, {}, activeRun(1).state, undefined],
])("a run needs %s", async (_name, approval, spec, state, want) => {
  expect((await nativeCluster({ approval }).request(spec, { state }).controls()).approval).toEqual(want);
});

test("only our policy's refusal of the forged approval shows that it is in force", () => {
  expect(errandApprovals.forgery("shop").manifest).toEqual({
    apiVersion: "errand.dev/v1",
    kind: "ErrandRun",
    metadata: { namespace: "shop", generateName: "errand-dry-run-" },
    spec: { errand: "forged", cancel: false, approvals: [{ by: "nobody", digest: "none" }] },
  });
  const denial = (policy, words = "a new run may carry no approvals") =>
    `ValidatingAdmissionPolicy '${policy}' with binding 'b' denied request: ${words}`;
  const denials = [denial("names.errand.dev"), denial("names.example.com"), denial("names.errand.dev", "no")];
  expect(denials.map(errandApprovals.isOurRefusal)).toEqual([true, false, false]);
});

const url = "https://example.com/a.sh";
test.each([
  [
    { approval: {}, script: { runtime: "shell", url } },
    because("InvalidTemplate", "spec.script.url: an approver must know what is downloaded. Set sha256"),
  ],
  [{ approval: {}, script: { runtime: "shell", url, sha256: "a".repeat(64) } }, undefined],
  [{ approval: {} }, undefined],
  [{ script: { runtime: "shell", url } }, undefined],
])("a download must be pinned under approval (%#)", (spec, want) => {
  expect(approvalProblem(errandSpecOf(spec))).toEqual(want);
});

const fromConfigMap = { runtime: "shell", configMap: { name: "scripts", key: "a.sh" } };
const unfit = because(
  "InvalidTemplate",
  "With approval, key a.sh of ConfigMap scripts must be text of at most 128 KiB",
);
const longest = "a".repeat(128 * 1024);

test.each([
  [
    "is frozen as text",
    { data: { "a.sh": longest } },
    { value: { work: { steps: [{ script: { source: longest, configMap: undefined } }] } } },
  ],
  ["is refused if too long", { data: { "a.sh": `${longest}a` } }, { why: unfit }],
  ["or no text", { binaryData: { "a.sh": "AA==" } }, { why: unfit }],
])("a script in a ConfigMap %s", async (_name, content, want) => {
  const { put, request } = nativeCluster({ approval: {}, steps: [{ name: "a", script: fromConfigMap }] });
  put(configMaps, { metadata: { name: "scripts" }, ...content });
  expect(await request().freeze()).toMatchObject(want);
});

test.each([
  ["another run", {}, {}, { name: "other" }, true],
  ["other work", { script: shellScript({ source: "false" }) }, {}, {}, true],
  ["an override", {}, { overrideFreeze: true }, {}, true],
  ["a note", {}, { note: "urgent" }, {}, false],
  ["a trigger", { triggers: { once: {} } }, {}, {}, false],
])("whether %s has another digest", async (_name, errand, spec, metadata, want) => {
  const proposalOf = async (errand, ...run) =>
    (
      await nativeCluster({ approval: {}, ...errand })
        .request(...run)
        .freeze()
    ).value.proposal;
  const [first, second] = [await proposalOf({}), await proposalOf(errand, spec, metadata)];
  expect([second.digest !== first.digest, second.generation, second.inputs]).toEqual([want, 1, []]);
});

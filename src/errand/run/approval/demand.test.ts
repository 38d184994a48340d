import { expect, test } from "vitest";
import { activeRun, because } from "../../../../test/support/engine.js";
import { CREATED_AT, errandSpecOf, nativeCluster, shellScript } from "../../../../test/support/native.js";
import { errands } from "../../../api/errand/resources.js";
import { configMaps } from "../../../kube/objects.js";
import { approvalProblem, errandApprovals, proposed } from "./demand.js";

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
  [
    "its own approvals, which are not those of a step",
    {},
    { approvals: [...approvals, { by: "cy", digest: "d", step: "apply" }] },
    undefined,
    { count: 1, expiresAt: CREATED_AT + 24 * HOUR, entries: approvals },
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

test.each([
  [1, undefined],
  [2, because("InvalidSteps", "spec.steps: a run would need 21 approvals; the limit is 20. Ask for fewer")],
])("a run and its steps may need 20 approvals in all (19 and %i)", (count, want) => {
  const steps = [
    { name: "first", approval: { count: 9 } },
    { name: "work", script: shellScript() },
    { name: "last", approval: { count } },
  ];
  expect(approvalProblem(errandSpecOf({ approval: { count: 10 }, steps }))).toEqual(want);
});

test.each([
  ["its workspace", { claim: "first-workspace" }, true],
  ["its time", { scheduledTime: "2020-01-01T00:00:00Z" }, true],
  ["the children that it resumes", { children: { "each/0": "child" } }, true],
  ["the steps that it redoes", { redone: ["list"] }, true],
  ["an empty list of those", { redone: [] }, false],
  ["what was written before it", { outputs: ["Secret db"] }, false],
])("whether the digest of a resume covers %s", async (_name, taken, want) => {
  const { ask, errand, request } = nativeCluster({ approval: {} });
  const { object, work } = request();
  const frozen = await work();
  const digestOf = async (resumed) =>
    (await ask((cluster) => proposed(object, errand, { work: { ...frozen, resumed } }, cluster))).value.proposal.digest;
  expect((await digestOf(taken)) !== (await digestOf({}))).toBe(want);
});

const edited = shellScript({ source: "false" });

async function proposalToCall(middle, lowest, metadata) {
  const { put, request } = nativeCluster({ approval: {}, steps: [{ name: "call", errand: { name: "middle" } }] });
  const steps = [{ name: "call", errand: { name: "lowest" } }];
  put(errands, { metadata: { name: "middle", ...metadata }, spec: errandSpecOf({ steps, ...middle }) });
  put(errands, { metadata: { name: "lowest", generation: 7 }, spec: errandSpecOf(lowest) });
  return (await request().freeze()).value.proposal;
}

test("a proposal names each Errand that is called, directly or not", async () => {
  const digest = expect.any(String);
  expect((await proposalToCall()).calls).toEqual({
    middle: { digest, generation: 1 },
    lowest: { digest, generation: 7 },
  });
});

test.each([
  ["its timeouts", { timeouts: { run: "1h" } }, {}, {}, true],
  ["its parameters", { parameters: [{ name: "P", default: "p" }] }, {}, {}, true],
  ["the work of one that it calls", {}, { script: edited }, {}, true],
  ["its identity", {}, {}, { uid: "new" }, true],
  ["its triggers", { triggers: { once: {} } }, {}, { generation: 2 }, false],
])("of an Errand that is called, whether the digest covers %s", async (_name, middle, lowest, metadata, want) => {
  expect((await proposalToCall(middle, lowest, metadata)).digest !== (await proposalToCall()).digest).toBe(want);
});

/** What the step `apply` needs, once `plan` has given a result and written a ConfigMap. */
async function demandOfStep({ spec, metadata, apply, callee, SUM = "1", data = { A: "1" } } = {}) {
  const steps = [
    { name: "plan", script: shellScript(), results: ["SUM"], outputs: [{ configMap: "plan" }] },
    { name: "apply", approval: {}, errand: { name: "apply" }, ...apply },
  ];
  const { ask, put, request } = nativeCluster({ parameters: [{ name: "P", default: "p" }], steps });
  put(errands, { metadata: { name: "apply" }, spec: errandSpecOf(callee) });
  const { object, run, work } = request(spec, metadata);
  const state = { work: await work(), steps: [{ name: "plan", phase: "Succeeded" }], results: { SUM } };
  put(configMaps, { metadata: { name: "plan" }, data });
  return ask((cluster) => errandApprovals.ofStep(object, { ...run, state }, "apply", cluster));
}

const [ofStep, ofOther] = ["apply", "other"].map((step) => ({ by: "bo", digest: "d", step }));

test.each([
  ["none at first", {}, { entries: [], entriesInAll: 0 }],
  [
    "only those that name it, and any rejection",
    { approvals: [...approvals, ofStep, ofOther], rejectedBy: "cy" },
    { entries: [ofStep], entriesInAll: 3, rejectedBy: "cy" },
  ],
])("of its run's approvals, a step has %s", async (_name, spec, want) => {
  expect(await demandOfStep({ spec })).toMatchObject({
    ...want,
    proposal: { inputs: [{ kind: "ConfigMap", name: "plan" }], calls: { apply: { generation: 1 } } },
  });
});

test.each([
  ["the run's identity", { metadata: { uid: "other" } }, true],
  ["its work", { apply: { parallel: { count: 2 } } }, true],
  ["the parameters", { spec: { parameters: { P: "other" } } }, true],
  ["the results before it", { SUM: "2" }, true],
  ["the outputs before it", { data: { A: "2" } }, true],
  ["the Errand that it calls", { callee: { script: edited } }, true],
  ["the approvals so far", { spec: { approvals: [ofStep] } }, false],
])("whether a step's digest covers %s", async (_name, change, want) => {
  expect((await demandOfStep(change)).proposal.digest !== (await demandOfStep()).proposal.digest).toBe(want);
});

test("a step that calls nothing proposes no calls", async () => {
  expect((await demandOfStep({ apply: { errand: undefined } })).proposal.calls).toBeUndefined();
});

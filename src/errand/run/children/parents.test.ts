import { expect, test } from "vitest";
import { activeRun, because } from "../../../../test/support/engine.js";
import { errandSpecOf, nativeCluster, shellScript } from "../../../../test/support/native.js";
import { errands } from "../../../api/errand/resources.js";
import { calleeDigest } from "../approval/inputs.js";
import { inheritanceOf } from "./parents.js";

const calling = (name, others) => ({ name: "call", errand: { name }, ...others });
const tidy = { name: "tidy", when: "Always", script: shellScript() };
const parentNamed = (name) => ({ name, uid: `uid-${name}`, step: "call" });

/** A run of `top` has called `middle`, whose run has called `job`. That was `before`, and is now `spec`. */
async function inheritance(spec, { top, middle, before } = {}) {
  const { ask, put, request } = nativeCluster(null);
  const putJob = (spec) => put(errands, { metadata: { name: "job" }, spec: errandSpecOf(spec) });
  const digest = before && (await ask((cluster) => calleeDigest(putJob(before), cluster)));
  const approved = digest && { calls: { job: digest }, inputs: [] };
  const stateOf = (call, approved) =>
    activeRun(1, { state: { work: { ...errandSpecOf({ steps: [call, tidy] }), approved } } }).state;
  request({ errand: "top" }, { name: "first", state: stateOf(calling("middle", top)) });
  request(
    { errand: "middle", parent: parentNamed("first") },
    { name: "second", state: stateOf(calling("job", middle), approved) },
  );
  const [{ object }, errand] = [request({ parent: parentNamed("second") }), putJob(spec)];
  return { approved, ...(await ask((cluster) => inheritanceOf(object, errand, cluster))) };
}

const download = { script: { runtime: "shell", url: "https://example.com/a.sh" } };
const refused = (reason, words) => because(reason, expect.stringContaining(words));
const cannotWait = refused("InvalidCall", "a handler cannot wait");

test.each([
  ["may need approval under ordinary steps", { approval: {} }, {}, undefined],
  ["but not under a handler", { approval: {} }, { middle: { when: "Always" } }, cannotWait],
  ["however far above", { approval: {} }, { top: { when: "Always" } }, cannotWait],
  ["may not call one of its callers", { steps: [calling("top")] }, {}, refused("Cycle", "top -> middle -> job -> top")],
  ["nor one that is missing", { steps: [calling("gone")] }, {}, refused("ErrandNotFound", "no Errand gone")],
  ["may download what is not pinned", download, {}, undefined],
  ["but not under an approval", download, { before: download }, refused("InvalidTemplate", "Set sha256")],
  [
    "may not have been edited since an approval",
    { script: shellScript({ source: "false" }) },
    { before: {} },
    because("InputChanged", "Errand job is no longer as it was approved for run second. Resume that run"),
  ],
])("a child's Errand %s", async (_name, spec, above, why) => {
  const { kind, why: given } = await inheritance(spec, above);
  expect([kind, given]).toEqual([why ? "invalid" : "ok", why]);
});

test("a child inherits nothing from a parent that has frozen no work", async () => {
  const { ask, errand, request } = nativeCluster();
  request({}, { name: "first" });
  const { object } = request({ parent: parentNamed("first") });
  expect(await ask((cluster) => inheritanceOf(object, errand, cluster))).toEqual({ kind: "ok", value: undefined });
});

test("a child whose Errand is as it was approved hands that approval on", async () => {
  const { approved, value } = await inheritance({}, { before: {} });
  expect(value).toEqual({ calls: { job: approved.calls.job }, inputs: [] });
});

test.each([
  ["a label that its pods get", { team: "ops" }, {}, true],
  ["no other label", { team: "db", note: "new" }, {}, false],
  ["its results", { team: "db" }, { results: ["R"] }, true],
])("an approval covers, of an Errand that is called, %s", async (_name, labels, edit, want) => {
  const { ask, put } = nativeCluster(null);
  const digestOf = (labels, spec) => {
    const callee = { metadata: { name: "job", labels }, spec: errandSpecOf({ propagateLabels: ["team"], ...spec }) };
    return ask((cluster) => calleeDigest(put(errands, callee), cluster));
  };
  expect((await digestOf({ team: "db" })) !== (await digestOf(labels, edit))).toBe(want);
});

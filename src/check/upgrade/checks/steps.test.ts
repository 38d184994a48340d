import { expect, test } from "vitest";
import { upgradeFindings } from "../../../../test/support/upgrade-findings.js";

const container = { name: "main", image: "busybox:1.35" };
const template = { spec: { containers: [container] } };
const reader = { template: { spec: { containers: [{ ...container, envFrom: [{ secretRef: { name: "token" } }] }] } } };
const always = { when: "Always", undoes: [] };
const fanOut = { a: { parallel: { keysFrom: "P" } } };

test.each([
  [{ a: {}, b: {}, c: always }, {}, undefined],
  [{ a: {}, b: { needs: [] }, c: always }, {}, "so also a. To keep it as it was, set needs: [b]"],
  [{ a: {}, b: { needs: [] }, c: { ...always, needs: ["b"] } }, {}, undefined],
  [{ a: {}, b: { when: "Failure" } }, {}, "spec.steps[1]: once handler b has started, a resume is now refused"],
  [{ a: {}, b: { when: "Failure", undoes: [] } }, { timeouts: { run: "1h" } }, "now also runs after timeouts.run"],
  [{ a: { outputs: [{ secret: "token" }] }, b: { ...always, ...reader } }, {}, "its own run has written Secret token"],
  [{ a: { ...always, template: undefined, jobTemplate: { spec: { suspend: true, template } } } }, {}, "at most 10m"],
  [fanOut, { parameters: [{ name: "P", type: "choices", values: ["eu", "us"] }] }, "P is now read as a list"],
  [fanOut, { parameters: [{ name: "P", default: '["eu"]' }] }, "P is now read as a list"],
  [fanOut, { parameters: [{ name: "P", default: "eu\nus" }] }, undefined],
])("steps %# have the finding that fits", async (named, more, want) => {
  const steps = Object.entries(named).map(([name, step]) => ({ name, template, ...step }));
  const errand = { apiVersion: "errand.dev/v1", kind: "Errand", metadata: { name: "job" }, spec: { steps, ...more } };
  expect(await upgradeFindings(errand)).toEqual(want ? [expect.stringContaining(want)] : []);
});

test.each([
  [{ resume: "first" }, [expect.stringContaining("spec.resume: it is now refused")]],
  [{ resume: "first", redo: [] }, []],
])("a queued run with %j", async (spec, want) => {
  const run = {
    apiVersion: "errand.dev/v1",
    kind: "ErrandRun",
    metadata: { name: "r" },
    spec: { errand: "job", ...spec },
  };
  expect(await upgradeFindings(run)).toEqual(want);
});

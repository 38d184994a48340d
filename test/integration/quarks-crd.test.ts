import { expect, test } from "vitest";
import { sharedCluster } from "../support/index.js";
import { Q } from "../support/quarks.js";

async function dryRun(spec) {
  const cluster = await sharedCluster();
  const object = { apiVersion: `${Q}v1alpha1`, kind: "QuarksJob", metadata: { name: "dry" }, spec };
  return cluster.request("POST", `${await cluster.pathOf("QuarksJob", "default")}?dryRun=All`, object);
}

test.concurrent.each([
  ["no spec", undefined],
  ["an empty spec", {}],
  ["anything in the template", { template: { backoffLimit: 2, spec: "wrong" } }],
  ["anything in the output maps", { output: { outputMap: { a: 1 }, secretLabels: { b: [] }, outputType: "yaml" } }],
])("the CRD stores %s unchanged, with no status", async (_name, spec) => {
  const stored = await dryRun(spec);
  expect([stored.spec, stored.status]).toEqual([spec, undefined]);
});

test.concurrent.each([
  ["spec.trigger.strategy: Unsupported value", { trigger: { strategy: "sometimes" } }],
  ["spec.trigger.strategy: Required value", { trigger: {} }],
  ["spec.output.outputMap: Required value", { output: {} }],
])("the CRD refuses with %s", async (message, spec) => {
  await expect(dryRun(spec)).rejects.toThrow(message);
});

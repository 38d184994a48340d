import { expect } from "vitest";
import { envFrom, errand, shell, useOperator } from "../support/index.js";
import { startStandInNode } from "../support/stand-in-node.js";

const { test } = useOperator();

test.concurrent.for([
  [
    "257 inputs",
    { template: shell("true", envFrom("Secret", ...Array.from({ length: 257 }, (_, i) => `s${i}`))) },
    "the limit is 256",
  ],
  [
    "a spec that would not fit a run's status",
    { parallel: { count: 1000 }, retry: { maxAttempts: 2 }, template: shell("x".repeat(200_000)) },
    "under 1 MiB",
  ],
  [
    "a template of the wrong shape",
    { template: { spec: { containers: { name: "task" } } } },
    "spec.template.spec.containers must be a list",
  ],
  [
    "a pattern that is not RE2",
    { parameters: [{ name: "A", pattern: "(a)\\1" }], template: shell("true") },
    "spec.parameters[0].pattern",
  ],
])("%s stalls the errand and fails its run, saying why", async ([, spec, message], { ns }) => {
  await ns.apply(errand("job", spec));
  expect((await ns.untilCondition("job", "Stalled")).message).toContain(message);
  expect((await ns.run("job")).status).toMatchObject({ phase: "Failed", message: expect.stringContaining(message) });
});

test.concurrent("1,000 indexes all run, each once, and the status stays under 1 MiB", async ({
  ns,
  onTestFinished,
}) => {
  const indexes = [];
  const execute = async ({ spec }) => {
    indexes.push(Number(spec.containers[0].env.find(({ name }) => name === "ERRAND_INDEX").value));
    return { exitCode: 0 };
  };
  onTestFinished((await startStandInNode({ kubeconfig: ns.cluster.kubeconfig, namespaces: [ns.name], execute })).stop);
  // The local node leaves these pods alone, and so starts no thousand processes.
  const template = shell("true", {}, { schedulerName: "stand-in" });
  await ns.apply(errand("wide", { parallel: { count: 1000 }, template }));
  const { status } = await ns.run("wide");
  expect(status).toMatchObject({ phase: "Succeeded", message: "1000 of 1000 indexes succeeded" });
  expect(indexes.sort((a, b) => a - b)).toEqual([...Array(1000).keys()]);
  expect(JSON.stringify(status).length).toBeLessThan(1024 * 1024);
});

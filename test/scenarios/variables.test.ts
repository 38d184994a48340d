/** `$(NAME)`, `allowFailure`, and retries by exit code and for memory. */
import { readFile } from "node:fs/promises";
import { expect } from "vitest";
import { envFrom, errand, secret, shell, useOperator } from "../support/index.js";

const { test } = useOperator();
const script = (source: string, more = {}) => ({ script: { runtime: "shell", source, ...more } });
const example = () => readFile(new URL("../../examples/out-of-memory.yaml", import.meta.url), "utf8");

test.concurrent("a result chooses an image, and each key a Secret; a bad key makes no pod", async ({ ns }) => {
  const steps = [
    { name: "pick", results: ["TAG"], ...script('echo 1.35 > "$ERRAND_RESULT/TAG"') },
    {
      name: "use",
      parallel: { keysFrom: "ZONES" },
      ...script('echo "$HOST"', {
        ...envFrom("Secret", "db-$(ERRAND_KEY)"),
        image: "busybox:$(TAG)",
        resources: { limits: { memory: "$(MIB)Mi" } },
        pod: { nodeSelector: { "kubernetes.io/os": "$(OS)" } },
      }),
    },
  ];
  const parameters = [
    { name: "ZONES", pattern: "[\\w\\s]+", default: "eu\nus" },
    { name: "MIB", type: "integer", default: 100 },
    { name: "OS", type: "choice", values: ["linux"], default: "linux" },
  ];
  const concurrency = { limit: 2 };
  await ns.apply(secret("db-eu", { HOST: "a" }), secret("db-us", { HOST: "b" }));
  await ns.apply(errand("task", { parameters, concurrency, steps }));
  const [good, bad] = await Promise.all([ns.run("task"), ns.run("task", { parameters: { ZONES: "eu\nUS" } })]);

  const pods = good.status.steps[1].attempts.map(({ name }) => name);
  expect(await Promise.all(pods.map((pod) => ns.logs(pod)))).toEqual(["a\n", "b\n"]);
  const [container] = (await ns.get("Pod", pods[0])).spec.containers;
  expect(container).toMatchObject({ image: "busybox:1.35", resources: { limits: { memory: "100Mi" } } });
  expect(bad.status).toMatchObject({ reason: "InvalidVariable", message: expect.stringContaining('"db-US"') });
  expect(await ns.list("Pod")).toHaveLength(4);
});

test.concurrent("an allowed failure lets the run succeed, and only listed exit codes are retried", async ({ ns }) => {
  const retry = { maxAttempts: 3, delay: "0s", onExitCodes: [75] };
  const steps = [
    { name: "lint", allowFailure: true, retry, template: shell("exit $((74 + ERRAND_ATTEMPT))") },
    { name: "tell", when: "Always", template: shell('echo "$ERRAND_OUTCOME [$ERRAND_FAILED_STEPS]"') },
  ];
  await ns.apply(errand("task", { steps }));
  const { status } = await ns.run("task");
  expect(status).toMatchObject({
    phase: "Succeeded",
    message: "1 of 2 steps succeeded. Failed, as allowed: lint",
    steps: [{ phase: "Failed", failureAllowed: true, attempts: [{ exitCode: 75 }, { exitCode: 76 }] }, {}],
  });
  expect(await ns.logs(status.steps[1].attempts[0].name)).toBe("Succeeded []\n");
});

test.concurrent("the example gets twice the memory once its node reports that it ran out", async ({ ns }) => {
  // No node takes the first pod, so the test can give it the status that a kubelet writes.
  await ns.apply((await example()).replace("    source:", "    pod: { nodeSelector: { no: node } }\n    source:"));
  const name = await ns.start("sort-orders");
  const { metadata } = await ns.until(async () => (await ns.list("Pod"))[0]);
  const state = { terminated: { exitCode: 137, reason: "OOMKilled" } };
  const containerStatuses = [{ name: "script", image: "", imageID: "", ready: false, restartCount: 0, state }];
  await ns.until(async () => {
    const pod = await ns.get("Pod", metadata.name);
    const status = { ...pod.status, phase: "Failed", containerStatuses };
    return ns.cluster.request("PUT", `/api/v1/namespaces/${ns.name}/pods/${metadata.name}/status`, { ...pod, status });
  });
  const { status } = await ns.untilObject("ErrandRun", name, ({ status }) => status.attempts.length === 2);
  expect(status.attempts[0]).toMatchObject({ reason: "OOMKilled", outOfMemory: ["script"] });
  const { spec } = await ns.until(() => ns.get("Pod", status.attempts[1].name));
  expect(spec.containers[0].resources).toEqual({ requests: { memory: "128Mi" }, limits: { memory: "128Mi" } });
});

test.runIf(process.env.E2E_ENFORCES_LIMITS)("the example is killed for memory, and then succeeds", async ({ ns }) => {
  await ns.apply(await example());
  const run = await ns.run("sort-orders");
  expect(run.status).toMatchObject({
    phase: "Succeeded",
    attempts: [{ reason: "OOMKilled" }, { result: "Succeeded" }],
  });
  expect(await ns.logs(run.status.attempts[1].name)).toContain("Sorted in attempt 2");
});

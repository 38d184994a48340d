import { readFile } from "node:fs/promises";
import { afterAll, expect, test } from "vitest";
import { startErrand } from "../support/index.js";
import { Release } from "../support/release.js";
import { provision } from "../support/volumes.js";

const release = new Release("named namespaces", { replicas: 0 });
afterAll(() => release.remove());

test("the plan example applies the plan in its workspace, once someone else has approved", async () => {
  const ns = await release.namespace();
  await release.install();
  await release.start({ namespaces: [ns.name], env: { KUBECONFIG: await release.kubeconfig() } });
  const metadata = { name: "asker" };
  await ns.apply(
    await readFile(new URL("../../examples/plan-approve-apply.yaml", import.meta.url), "utf8"),
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "RoleBinding",
      metadata,
      subjects: [{ kind: "ServiceAccount", ...metadata, namespace: ns.name }],
      roleRef: { kind: "ClusterRole", name: "cluster-admin" },
    },
  );
  const env = { KUBECONFIG: await ns.kubeconfigOf("asker") };
  const run = (await startErrand(["run", "infra", "-n", ns.name], { env }).exited).stdout.trim();
  await provision(ns);
  await ns.untilObject("ErrandRun", run, ({ status }) => status.reason === "AwaitingApproval");
  expect((await ns.cli("approve", run)).stdout).toContain("1 to add, 0 to destroy");
  expect((await ns.untilFinished(run)).status.phase).toBe("Succeeded");
  expect((await ns.cli("logs", run)).stdout).toContain("Applied: add bucket logs");
});

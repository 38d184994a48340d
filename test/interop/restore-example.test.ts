/** examples/restore/errand.yaml, used by people who have only its Roles, under the chart's admission policy. */
import { readFile } from "node:fs/promises";
import { afterAll, expect, test } from "vitest";
import { startErrand } from "../support/index.js";
import { Release } from "../support/release.js";

const release = new Release("named namespaces", { replicas: 0, admissionPolicy: { enabled: true } });
afterAll(() => release.remove());

test("a restore that is asked for twice is approved by another, runs once and gives its result", async () => {
  const ns = await release.namespace();
  await release.install();
  await ns.apply(await readFile(new URL("../../examples/restore/errand.yaml", import.meta.url), "utf8"));
  const [requester, approver] = await Promise.all(
    ["restore-requester", "restore-approver"].map(async (name) => {
      const subjects = [{ kind: "ServiceAccount", name, namespace: ns.name }];
      const binding = { kind: "RoleBinding", metadata: { name }, subjects, roleRef: { kind: "Role", name } };
      await ns.apply(
        { apiVersion: "v1", kind: "ServiceAccount", metadata: { name } },
        { apiVersion: "rbac.authorization.k8s.io/v1", ...binding },
      );
      const env = { KUBECONFIG: await ns.kubeconfigOf(name) };
      return (words: string, input?: string) =>
        startErrand([...words.split(" "), "-n", ns.name], { env, input }).exited;
    }),
  );
  await release.start({ namespaces: [ns.name], env: { KUBECONFIG: await release.kubeconfig() } });
  await ns.untilCondition("restore", "Ready");

  const ask = "run restore -p BACKUP=2027-01-30 --parameter-file TOKEN=- --key incident-8841";
  const run = (await requester(ask, "hunter2\n")).stdout.trim();
  const again = requester(`${ask} --result ROWS`, "hunter2\n");
  await ns.untilObject("ErrandRun", run, ({ status }) => status.reason === "AwaitingApproval");
  expect(await requester(`approve ${run}`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("cannot approve"),
  });
  expect(await approver("approve restore")).toMatchObject({ code: 2, stderr: expect.stringContaining(run) });
  expect(await approver(`approve ${run}`)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/BACKUP +"2027-01-30".*secretParameters:\s+- TOKEN.*Restoring/s),
  });
  expect(await again).toMatchObject({ code: 0, stdout: "1042\n" });
  expect((await requester(`logs ${run}`)).stdout).toBe(
    "Restoring the backup of 2027-01-30 with a token of 7 characters\n",
  );
  expect(await ns.runsOf("restore")).toHaveLength(1);
  await ns.untilGone("Secret");

  const urgent = await ns.cli("run", "restore", "-p", "BACKUP=2027-01-30", "-p", "TOKEN=x", "--override-freeze");
  const name = urgent.stdout.trim();
  await ns.untilObject("ErrandRun", name, ({ status }) => status.reason === "AwaitingApproval");
  expect((await approver(`approve ${name}`)).stdout).toContain("overrideFreeze: true");
});

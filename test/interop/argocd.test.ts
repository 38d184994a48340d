/** One round trip through the real Argo CD. `npm run test:argocd` has the rest. */
import { readFile } from "node:fs/promises";
import { expect } from "vitest";
import { useArgoCd } from "../support/argocd.js";
import { useOperator } from "../support/index.js";

const { test, operator } = useOperator({ args: ["--sets", "on"], env: { ERRAND_POLICIES: "on" } });
const argo = useArgoCd();
const NAME = "nightly-backup";

test("gitops/tenants gives each tenant a backup under one limit, with Run and Suspend in the menu", async ({
  ns,
  onTestFinished,
}) => {
  onTestFinished(() => Promise.all([ns.delete("ErrandSet", NAME), ns.delete("ErrandPolicy", "tenant-backups")]));
  const newTenant = () => operator.namespace({ "example.com/role": "tenant" });
  const [hold, backup] = [await ns.hold(), await readFile("gitops/tenants/backup.yaml", "utf8")];
  const tenants = [await newTenant(), await newTenant()];
  // The slot is moved out of the way, and the backup lasts until it is let go.
  const held = backup
    .replace("0 2 * * *", "0 2 29 2 *")
    .replace(/source: .*/, `source: ${JSON.stringify(hold.script)}`);
  const app = await argo.deploy(ns, { "backup.yaml": held }, "tenants");
  await app.untilShown(NAME, /^Healthy: 2 ready$/);
  tenants.push(await newTenant());
  await app.untilShown(NAME, /^Healthy: 3 ready$/);
  expect(await ns.list("Errand")).toEqual([]);

  for (const tenant of tenants) await app.choose("run", "Errand", NAME, tenant.name);
  await ns.untilObject("ErrandPolicy", "tenant-backups", ({ status }) =>
    expect(status.installs).toContainEqual({ name: operator.systemNamespace, active: 2, queued: 1 }),
  );
  hold.open();
  for (const tenant of tenants)
    expect(await tenant.untilRuns(NAME, 1)).toMatchObject([{ status: { phase: "Succeeded" } }]);

  await app.choose("suspend", "Errand", NAME, tenants[0].name);
  await app.untilShown(NAME, /^Healthy: 2 ready, 1 suspended/);
  await app.choose("suspend", "ErrandSet", NAME);
  await app.untilShown(NAME, /^Healthy: 3 suspended/);
  await app.choose("resume", "ErrandSet", NAME);
  await app.untilShown(NAME, /^Healthy: 2 ready, 1 suspended/);
  await app.choose("resume", "Errand", NAME, tenants[0].name);
  await app.untilShown(NAME, /^Healthy: 3 ready$/);
  await app.untilHealthy();
});

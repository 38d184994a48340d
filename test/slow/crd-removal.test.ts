import { expect, onTestFinished, test } from "vitest";
import { errand, Operator, shell, startLocalCluster } from "../support/index.js";
import { freePort, scrape, valuesOf } from "../support/metrics.js";

const QUARKS_CRD = "quarksjobs.quarks.cloudfoundry.org";

test("a CRD that is removed stops only its dialect, and is checked again when it returns", async () => {
  const { cluster, stop } = await startLocalCluster();
  const port = await freePort();
  const operator = new Operator({
    cluster,
    dialects: ["quarks"],
    args: ["--http-port", `${port}`, "--policies", "on"],
  });
  onTestFinished(() => operator.kill().then(stop));
  const ns = await operator.namespace();
  // Without this one there are no policies, and runs go ahead.
  await ns.delete("CustomResourceDefinition", "errandpolicies.errand.dev");
  await ns.untilGone("CustomResourceDefinition", "errandpolicies.errand.dev");
  const replica = await operator.start();
  const serving = async () => valuesOf(await scrape(port), "errand_serving", { dialect: "quarks" })[0];
  await ns.until(serving, (value) => value === 1);

  const { apiVersion, kind, metadata, spec } = await ns.get("CustomResourceDefinition", QUARKS_CRD);
  const crd = { apiVersion, kind, metadata: { name: QUARKS_CRD, annotations: metadata.annotations }, spec };
  await ns.delete(kind, QUARKS_CRD);
  await ns.until(serving, (value) => value === 0);
  await ns.apply(errand("work", { template: shell("true") }));
  const run = await ns.start("work");
  expect((await ns.untilFinished(run)).status.phase).toBe("Succeeded");
  expect((await replica.log()).match(/.*not serving.*/g)).toEqual([expect.stringContaining("install the CRD")]);

  const old = structuredClone(crd);
  for (const { schema } of old.spec.versions) delete schema.openAPIV3Schema.properties.status.properties.errand;
  await ns.create(old);
  await ns.until(replica.log, (log) => log.includes("lacks status.errand"));
  expect(await serving()).toBe(0);
  await ns.patch(kind, QUARKS_CRD, { spec });
  await ns.until(serving, (value) => value === 1);
});

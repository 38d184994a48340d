/** Server-side apply removes what its manager owned and no longer lists, so a status write must change no owner. */
import { expect } from "vitest";
import { errand, shell, useOperator } from "../support/index.js";
import { keptnDefinition } from "../support/keptn.js";

const { test } = useOperator({ dialects: ["keptn"] });

const template = shell("true");

test.concurrent("a label and an annotation that are no longer applied go", async ({ ns }) => {
  await ns.apply(errand("tidy", { template }, { labels: { team: "a" }, annotations: { note: "b" } }));
  await ns.untilCondition("tidy", "Ready");
  const { metadata } = await ns.apply(errand("tidy", { template }));
  expect([metadata.labels, metadata.annotations]).toEqual([undefined, undefined]);
});

test.concurrent("kubectl keeps the annotation by which it moves to server-side apply", async ({ ns }) => {
  const input = JSON.stringify(errand("moved", { template }));
  await ns.cluster.kubectl(["-n", ns.name, "apply", "-f", "-"], { input });
  await ns.untilCondition("moved", "Ready");
  const { managedFields } = (await ns.get("Errand", "moved")).metadata;
  const kubectl = managedFields.find(({ manager }) => manager === "kubectl-client-side-apply");
  expect(JSON.stringify(kubectl)).toContain("last-applied-configuration");
});

test.concurrent("a field of the spec that is no longer applied goes, in an older version of the API too", async ({
  ns,
}) => {
  const apiVersion = "lifecycle.keptn.sh/v1beta1";
  const apply = (more) =>
    ns.cluster.request(
      "PATCH",
      `/apis/${apiVersion}/namespaces/${ns.name}/keptntaskdefinitions/old?fieldManager=test`,
      { ...keptnDefinition("old", { deno: { inline: { code: "0" }, ...more } }), apiVersion },
      { "content-type": "application/apply-patch+yaml" },
    );
  await apply({ cmdParameters: "--loud" });
  await ns.untilObject("KeptnTaskDefinition", "old", ({ status }) => status !== undefined);
  expect((await apply()).spec.deno).toEqual({ inline: { code: "0" } });
});

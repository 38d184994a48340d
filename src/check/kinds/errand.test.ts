import { expect, test } from "vitest";
import { inspectObjects } from "../../../test/support/convert.js";

const found = (kind, metadata, spec) =>
  inspectObjects({ apiVersion: "errand.dev/v1", kind, metadata, spec }).findings.map(
    ({ severity, field }) => `${severity} ${field}`,
  );

test.each([
  [{ generateName: "a-", annotations: { "argocd.argoproj.io/hook": "PostSync" } }, ["error metadata.generateName"]],
  [{ generateName: "a-", annotations: { "helm.sh/hook": "post-upgrade" } }, ["warning metadata.generateName"]],
  [{ name: "a", annotations: { "argocd.argoproj.io/hook": "PostSync" } }, []],
  [{ generateName: "a-" }, []],
])("a run as the hook %j", (metadata, want) => {
  expect(found("ErrandRun", metadata, { errand: "smoke" })).toEqual(want);
});

const script = { runtime: "shell", source: "true" };
const some = { matchLabels: { role: "tenant" } };

test.each([
  [some, { script }, []],
  [undefined, { script }, ["error spec.namespaceSelector"]],
  [{}, { script }, ["error spec.namespaceSelector"]],
  [
    some,
    { script, triggers: { schedule: { cron: ["61 * * * *"] } } },
    ["error spec.template.spec.triggers.schedule.cron[0]"],
  ],
  [
    some,
    { template: { spec: { containers: [{ name: "a", image: "b", comand: [] }] } } },
    ["error spec.template.spec.template.spec.containers[0].comand"],
  ],
])("a set for %j of %j", (namespaceSelector, spec, want) => {
  expect(found("ErrandSet", { name: "a" }, { namespaceSelector, template: { spec } })).toEqual(want);
});

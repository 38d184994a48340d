import { expect, test } from "vitest";
import { convertObjects } from "../../../../test/support/convert.js";

const template = { spec: { restartPolicy: "Never", containers: [{ name: "main", image: "busybox" }] } };
const job = (name, annotations, labels) => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name, labels, annotations },
  spec: { template },
});
const helm = (name, weight, hook = "pre-install,pre-upgrade", labels = undefined) =>
  job(name, { "helm.sh/hook": hook, "helm.sh/hook-weight": weight }, labels);
const argo = (name, wave) => job(name, { "argocd.argoproj.io/hook": "PreSync", "argocd.argoproj.io/sync-wave": wave });

test.each([
  ["by weight, as numbers", [helm("a", "10"), helm("b", "2"), helm("c", "-5")], ["a: c b a"]],
  ["Helm's by name within a weight", [helm("b"), helm("a", "0", "pre-upgrade, pre-install")], ["b: a b"]],
  ["Argo CD's by wave", [argo("a", "1"), argo("b")], ["a: b a"]],
  ["not those of one wave", [argo("a", "1"), argo("b", "1")], ["a", "b"]],
  ["not those of other moments", [helm("a", "1"), helm("b", "2", "post-install")], ["a", "b"]],
  ["not those of other releases", [helm("a", "1"), helm("b", "2", undefined, { release: "other" })], ["a", "b"]],
  ["not a plain Job", [helm("a", "1"), job("b")], ["a", "b"]],
  ["with names that suit a step", [helm("v1.2", "1"), helm("b", "2")], ["b: v1-2 b"]],
])("hooks become steps: %s", (_name, jobs, want) => {
  const { converted, errors } = convertObjects(...jobs);
  const shapeOf = ({ metadata, spec }) =>
    [metadata.name, ...(spec.steps ? [spec.steps.map(({ name }) => name).join(" ")] : [])].join(": ");
  expect([errors, converted.map(({ errand }) => shapeOf(errand))]).toEqual([[], want]);
});

test("an order that holds at only some moments is refused, with the choice", () => {
  expect(convertObjects(helm("create", "1", "pre-install"), helm("migrate", "2"))).toMatchObject({
    refused: ["Job migrate"],
    errors: [expect.stringMatching(/^Job create runs before it.*Give both the same hook/)],
  });
});

test.each([
  [false, undefined],
  [true, true],
])("a CronJob that a takeover suspended converts as it was before: %s", (suspended, want) => {
  const annotations = { "errand.dev/taken-over": JSON.stringify({ at: "2030-01-01T00:00:00Z", suspended }) };
  const spec = { schedule: "@daily", suspend: true, jobTemplate: { spec: { template } } };
  const { errand } = convertObjects({ ...job("a", annotations), kind: "CronJob", spec });
  expect(errand.spec.triggers.suspend).toBe(want);
});

import { expect, test } from "vitest";
import { errandSpecOf, shellScript } from "../../../test/support/native.js";
import { fieldOf, passedOutputs, podInputs, revisionInputs, targetOf } from "./work.js";

const envFrom = ["db", "token"].map((name) => ({ secretRef: { name } }));
const namesOf = (references) => references.map(({ name }) => name);

test("an output with labels is kept from Argo CD's pruning, unless its own annotations say otherwise", () => {
  const [labels, annotations] = [{ app: "a" }, { "argocd.argoproj.io/sync-options": "Prune=true" }];
  expect(targetOf({ secret: "db", annotations })).toEqual({ kind: "Secret", name: "db", annotations });
  expect(targetOf({ secret: "db", labels, annotations }).annotations).toEqual({
    "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
    ...annotations,
  });
});

test("a Secret that the pod itself creates is no input", () => {
  const metadata = { annotations: { "errand.dev/pod-creates-secrets": "token" } };
  const template = { metadata, spec: { containers: [{ name: "a", image: "a", envFrom }] } };
  expect(namesOf(podInputs(errandSpecOf({ template })))).toEqual(["db"]);
});

test("of what a step reads, only what an earlier step writes is passed", () => {
  const steps = [
    { name: "a", script: shellScript(), outputs: [{ secret: "token" }] },
    { name: "b", script: shellScript({ envFrom }) },
  ];
  const spec = errandSpecOf({ steps });
  expect([namesOf(podInputs(spec)), [...passedOutputs(spec)]]).toEqual([["db"], ["Secret token"]]);
});

test("what onChange also watches need not exist", () => {
  const spec = errandSpecOf({ triggers: { onChange: { also: [{ configMap: "extra" }] } } });
  expect(revisionInputs(spec)).toEqual([{ kind: "ConfigMap", name: "extra", optional: true }]);
});

test.each(["errand", "restart", "script", "jobTemplate", "template"])("a message names the field %s", (kind) => {
  expect(fieldOf({ field: "spec", [kind]: {} })).toBe(`spec.${kind}`);
});

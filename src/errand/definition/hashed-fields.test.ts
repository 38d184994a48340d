import fc from "fast-check";
import { expect, test } from "vitest";
import { errandCrds } from "../../api/errand/crds.js";
import { canonicalJson } from "../../model/json.js";
import { EDIT_FIELDS, SCHEDULE_FIELDS, textOf, WORK_FIELDS } from "./hashed-fields.js";

const crd = errandCrds().find(({ spec }) => spec.names.kind === "Errand");
const schema = crd.spec.versions[0].schema.openAPIV3Schema.properties.spec;

function leftOut(node, fields, path = "") {
  return Object.entries((node.items ?? node).properties ?? {}).flatMap(([name, inner]) =>
    fields[name] ? leftOut(inner, fields[name], `${path}${name}.`) : `${path}${name}`,
  );
}

test("every field of the schema is named, or is listed here as left out", () => {
  expect(leftOut(schema, EDIT_FIELDS)).toEqual([
    "triggers.suspendUntil",
    "triggers.suspend",
    "script.strict",
    "steps.undoes",
    "steps.script.strict",
    "propagateLabels",
    "webhook",
  ]);
  expect(leftOut(schema.properties.triggers.properties.schedule, SCHEDULE_FIELDS)).toEqual(["except", "catchUp"]);
  expect(leftOut(schema, WORK_FIELDS).join(" ")).toBe(
    "triggers concurrency parameters script.strict steps.undoes steps.script.strict steps.approval steps.retry steps.timeouts retry timeouts history propagateLabels overdueAfter warnAfter approval webhook notify",
  );
});

/** Any value of the schema's shape. */
function valuesOf(node) {
  if (node.items) return fc.array(valuesOf(node.items), { maxLength: 2 });
  if (!node.properties) return fc.jsonValue({ maxDepth: 1 });
  const fields = Object.entries(node.properties).map(([name, inner]) => [name, valuesOf(inner)]);
  return fc.record(Object.fromEntries(fields), { requiredKeys: [] });
}

function withNewDefaults(value, node) {
  if (value === undefined) return value;
  if (node.items) return value.map((item) => withNewDefaults(item, node.items));
  if (!node.properties) return value;
  const known = Object.entries(value).map(([name, inner]) => [name, withNewDefaults(inner, node.properties[name])]);
  return { ...Object.fromEntries(known), addedLater: 1 };
}

test("the hashed texts are those of version 1.0, with or without new defaults", () => {
  fc.assert(
    fc.property(valuesOf(schema), fc.boolean(), (generated, upgraded) => {
      const spec = {
        triggers: {},
        ...generated,
        script: generated.script && { ...generated.script, strict: undefined },
        steps: undefined,
        workspace: undefined,
        results: undefined,
        restart: undefined,
        propagateLabels: undefined,
        webhook: undefined,
      };
      const stored = upgraded ? withNewDefaults(spec, schema) : spec;
      const { template, jobTemplate, script, parallel, outputs } = spec;
      const { suspend: _suspend, suspendUntil: _until, ...triggers } = spec.triggers;
      expect(textOf(stored, EDIT_FIELDS)).toBe(canonicalJson({ ...spec, triggers }));
      expect(textOf(stored, WORK_FIELDS)).toBe(canonicalJson({ template, jobTemplate, script, parallel, outputs }));
      if (!triggers.schedule) return;
      const { catchUp: _catchUp, except: _except, ...times } = triggers.schedule;
      expect(textOf(stored.triggers.schedule, SCHEDULE_FIELDS)).toBe(canonicalJson(times));
    }),
    { numRuns: 40 },
  );
});

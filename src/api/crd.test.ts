import { expect, test } from "vitest";
import { z } from "zod";
import { buildCrd, listMap, matching, open, withRules } from "./crd.js";

const crdOf = (...versions) => buildCrd({ apiVersion: "example.com/v1", kind: "Thing", plural: "things" }, versions);
const schemaOf = (spec) =>
  crdOf({ name: "v1", schema: z.object({ spec }) }).spec.versions[0].schema.openAPIV3Schema.properties.spec;

const OPEN = { "x-kubernetes-preserve-unknown-fields": true };

test.each([
  ["a default", z.int().default(3), { type: "integer", default: 3 }],
  ["null", z.string().nullable(), { type: "string", nullable: true }],
  ["an open object", open().describe("d"), { type: "object", description: "d", ...OPEN }],
  ["any value", z.unknown(), OPEN],
  [
    "a loose object",
    z.looseObject({ a: z.string().optional() }),
    { type: "object", properties: { a: { type: "string" } }, ...OPEN },
  ],
  ["a map", z.record(z.string(), z.string()), { type: "object", additionalProperties: { type: "string" } }],
  ["integer or string", z.union([z.int(), z.string().max(9)]), { "x-kubernetes-int-or-string": true, maxLength: 9 }],
  [
    "a pattern and a rule",
    withRules(matching("^a/", 9, "start with a/"), { rule: "self != 'a/'", message: "add more" }),
    {
      type: "string",
      maxLength: 9,
      "x-kubernetes-validations": [
        { rule: "self.matches(r'^a/')", message: "start with a/" },
        { rule: "self != 'a/'", message: "add more" },
      ],
    },
  ],
  [
    "a keyed list",
    listMap(z.array(z.strictObject({ id: z.string() })), "id"),
    {
      type: "array",
      items: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["id"],
    },
  ],
])("writes %s", (_name, schema, want) => {
  expect(schemaOf(schema)).toEqual(want);
});

test("names the field that a CRD cannot hold", () => {
  expect(() => schemaOf(z.object({ a: z.union([z.string(), z.object({})]) }))).toThrow(".spec.a: the only union");
});

test("stores the first version, and gives a status subresource to those with a status", () => {
  const crd = crdOf({ name: "v2", schema: z.object({ status: open() }) }, { name: "v1", schema: z.object({}) });
  expect(crd.spec.versions.map(({ name, storage, subresources }) => [name, storage, subresources])).toEqual([
    ["v2", true, { status: {} }],
    ["v1", false, undefined],
  ]);
});

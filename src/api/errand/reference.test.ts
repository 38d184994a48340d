import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { editorSchemas, referencePage } from "../../../scripts/reference.js";

const read = (path) => readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8");
// The formatter pads tables.
const unaligned = (markdown) => markdown.replace(/([ -])\1+/g, "$1");

test("docs/reference.md is current", () => {
  expect(unaligned(read("docs/reference.md")), "run `npm run generate`").toBe(unaligned(referencePage()));
});

test.each(Object.entries(editorSchemas()))("%s is current", (path, schema) => {
  expect(JSON.parse(read(path)), "run `npm run generate`").toEqual(schema);
});

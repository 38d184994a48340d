import fc from "fast-check";
import { expect, test } from "vitest";
import { jobs, namespaces, pods } from "../objects.js";
import { decode, lineSplitter, pathOf, refusal, withQuery } from "./wire.js";

test.each([
  ["all namespaces", pathOf(pods, {}), "/api/v1/pods"],
  ["a subresource", pathOf(jobs, { namespace: "a", name: "b" }, "status"), "/apis/batch/v1/namespaces/a/jobs/b/status"],
  ["a cluster-scoped object", pathOf(namespaces, { namespace: "a", name: "b" }), "/api/v1/namespaces/b"],
  ["an odd name", pathOf(pods, { namespace: "a", name: "b/c?d" }), "/api/v1/namespaces/a/pods/b%2Fc%3Fd"],
  ["a query", withQuery("/p", { a: "x=y&z", b: undefined, c: "", d: 0 }), "/p?a=x%3Dy%26z&d=0"],
  ["a query added to another", withQuery("/p?a=1", { b: true }), "/p?a=1&b=true"],
])("addresses %s", (_name, got, want) => {
  expect(got).toBe(want);
});

test.each(["", ".", ".."])("refuses the name %j, which would address a collection", (name) => {
  expect(() => pathOf(pods, { namespace: "a", name })).toThrow("is not the name of an object");
});

test("keeps unreadable text out of errors", () => {
  expect(() => decode("password: hunter2")).toThrow(/^the API server's answer is not valid JSON$/);
  expect(refusal(502, "<p>hunter2</p>").message).toBe("the API server answered with status 502");
  expect(refusal(502, "null").status).toBe(502);
});

test("splits lines the same wherever the chunks end, even inside a character", () => {
  const line = fc.string({ unit: "grapheme", minLength: 1 }).filter((text) => !text.includes("\n"));
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 40 }), (lines, size) => {
      const bytes = Buffer.from(`${lines.map((text) => `${text}\n`).join("")}unfinished`);
      const split = lineSplitter();
      const got = [];
      for (let at = 0; at < bytes.length; at += size) got.push(...split(bytes.subarray(at, at + size)));
      expect(got).toEqual(lines);
    }),
  );
});

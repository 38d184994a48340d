import fc from "fast-check";
import { expect, test } from "vitest";
import { indexesOf, parallelismProblem } from "./indexes.js";
import { podName } from "./pod.js";

const hashes = (parallelism) => indexesOf(parallelism).map(({ hash }) => hash);

test.each([
  [undefined, ["gezdqo"]],
  [{ withCount: 3 }, ["gezdqo", "gi3dgn", "geytio"]],
  [{ withKeys: ["a"] }, ["gmytcn"]],
  [{ withMatrix: { os: ["linux"], arch: ["amd64"] } }, ["ge2dkn"]],
])("%j hashes to %s", (parallelism, want) => expect(hashes(parallelism)).toEqual(want));

test("a matrix goes over sorted keys, the last varying fastest", () => {
  const values = indexesOf({ withMatrix: { b: ["y", "x"], a: ["1", "2"] } }).map(({ value }) => value.matrixValues);
  expect(values.map(({ a, b }) => a + b)).toEqual(["1y", "1x", "2y", "2x"]);
});

test("the first holder of a hash keeps it, and no two indexes share one", () => {
  const all = hashes({ withCount: 1000 });
  expect([all[58], all[69]]).toEqual(["ge3dqm", "ge3dqm69"]);
  expect(all.filter((hash) => hash.length > 6)).toHaveLength(333);
  fc.assert(
    fc.property(fc.uniqueArray(fc.string({ minLength: 1 }), { minLength: 80, maxLength: 120 }), (withKeys) => {
      expect(new Set(hashes({ withKeys })).size).toBe(withKeys.length);
    }),
    { numRuns: 10 },
  );
});

test("a name that Furiko gave to the later index is not used again", () => {
  const job = { metadata: { name: "j" }, spec: { template: { parallelism: { withCount: 70 } } } };
  expect(podName(job, [{ index: 69, name: "j-ge3dqm-0" }], { index: 58, number: 1 })).toBe("j-ge3dqm58-0");
});

test.each([
  [{ withCount: 1e9 }, "1000000000 indexes"],
  [{ withMatrix: { a: [] } }, "0 indexes"],
  [{ withMatrix: Object.fromEntries([..."abcdefghij"].map((key) => [key, ["1", "2"]])) }, "1024 indexes"],
  [{ withKeys: ["k".repeat(100_000)] }, "96 KiB"],
])("parallelism past a limit is refused (%#)", (parallelism, message) => {
  expect(parallelismProblem(parallelism)).toContain(message);
});

import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { choicesForKeys, indexCount, indexEnv, withKeys } from "./parallel.js";
import { workProblem } from "./problems.js";

const numbers = (length) => Array.from({ length }, (_, n) => n);

test.each([
  ["no parallel", undefined, 1, 0, {}],
  ["a count", { count: 3 }, 3, 2, { ERRAND_INDEX: "2" }],
  ["keys", { keys: ["eu", 7] }, 2, 1, { ERRAND_INDEX: "1", ERRAND_KEY: "7" }],
  [
    "a matrix",
    { matrix: { os: ["a", "b", "c"], node: [18, 20] } },
    6,
    4,
    { ERRAND_INDEX: "4", ERRAND_MATRIX_NODE: "20", ERRAND_MATRIX_OS: "b" },
  ],
])("%s", (_name, parallel, count, index, env) => {
  expect(indexCount(parallel)).toBe(count);
  expect(indexEnv(parallel, index)).toEqual(env);
});

test("1,000 indexes cover each combination once, whatever the order of the names", () => {
  const [a, b, c] = [numbers(5), numbers(10), numbers(20)];
  const all = (matrix) => numbers(1000).map((index) => Object.values(indexEnv({ matrix }, index)).slice(1).join());
  expect(new Set(all({ a, b, c })).size).toBe(1000);
  expect(all({ c, a, b })).toEqual(all({ a, b, c }));
});

test.each([{ count: 1001 }, { keys: [] }, { matrix: { a: numbers(1000), b: numbers(1000) } }])(
  "refuses a count outside the limit (%#)",
  (parallel) => {
    expect(workProblem({ template: { spec: { containers: [{ name: "a", image: "a" }] } }, parallel })).toEqual(
      because("InvalidParallel", expect.stringMatching(/^spec.parallel: makes \d+ indexes; a run can have 1 to 1000$/)),
    );
  },
);

test.each([
  ["none while its value is unknown", {}, undefined, 0],
  ["one for each line", { LIST: "a\nb" }, ["a", "b"], 2],
  ["none for a value that is refused", { LIST: '{"a":1}' }, [], 0],
])("of indexes, keysFrom gives %s", (_name, values, keys, count) => {
  const parallel = withKeys({}, { parallel: { keysFrom: "LIST" } }, values);
  expect([parallel.keys, indexCount(parallel)]).toEqual([keys, count]);
});

test("a run notes only those choices that a step takes its keys from", () => {
  const parameters = [{ name: "USED", type: "choices" }, { name: "UNUSED", type: "choices" }, { name: "TEXT" }];
  const steps = [{}, { parallel: { keysFrom: "USED" } }, { parallel: { keysFrom: "TEXT" } }];
  expect([choicesForKeys({ parameters, steps }), choicesForKeys({ parameters })]).toEqual([["USED"], undefined]);
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { arrivalOf } from "./place.js";

test.each(["1", "4711", "9007199254740991", "9007199254740992"])("version %s is its own arrival", (version) => {
  expect(String(arrivalOf(version))).toBe(version);
});

test("the next version arrives later, also above 2^53 and once stored as JSON", () => {
  const stored = (version) => JSON.parse(JSON.stringify(arrivalOf(String(version))));
  const examples = [-1n, 0n, 1n, 2n].map((step) => [2n ** 53n + step]);
  fc.assert(
    fc.property(fc.bigInt(1n, 2n ** 63n), (version) => {
      expect(stored(version + 1n)).toBeGreaterThan(stored(version));
    }),
    { examples, seed: 1 },
  );
});

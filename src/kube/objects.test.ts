import fc from "fast-check";
import { expect, test } from "vitest";
import { isOlder } from "./objects.js";

test("versions are ordered as the integers that they spell", () => {
  fc.assert(
    fc.property(fc.bigInt(2n, 2n ** 64n), fc.bigInt(-1n, 1n), (version, step) => {
      expect(isOlder(`${version}`, `${version + step}`)).toBe(step > 0n);
    }),
    {
      examples: [
        [2n ** 53n, 1n],
        [99n, 1n],
        [100n, -1n],
      ],
      seed: 1,
    },
  );
});

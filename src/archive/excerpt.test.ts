import fc from "fast-check";
import { expect, test } from "vitest";
import { Excerpter, linesIn } from "./excerpt.js";

function excerptOf(chunks) {
  const excerpter = new Excerpter({ head: 5, tail: 8 });
  for (const chunk of chunks) excerpter.add(Buffer.from(chunk));
  return excerpter.excerpt;
}

test("keeps the first and the last bytes, however they arrive", () => {
  fc.assert(
    fc.property(fc.array(fc.uint8Array({ maxLength: 12 })), (chunks) => {
      const whole = Buffer.concat(chunks);
      expect(excerptOf(chunks)).toEqual({
        head: whole.subarray(0, 5),
        skipped: Math.max(0, whole.length - 13),
        tail: whole.subarray(5).subarray(-8),
      });
    }),
  );
});

test.each([
  ["nothing", "", []],
  ["a character that lies across both parts", "abcdé\n\nz\n", ["abcdé", "", "z"]],
  ["a gap", "one\ntwo\nthree\nfour\n", ["one", "t", "… 6 bytes are not in the archive …", "ee", "four"]],
])("reads the lines of %s", (_name, text, lines) => {
  expect(linesIn(excerptOf([text]))).toEqual(lines);
});

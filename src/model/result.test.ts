import { expect, test } from "vitest";
import { clip } from "./result.js";

test.each([
  ["abcd", "abcd"],
  ["abcde", "abc…"],
  ["a🔑de", "a🔑…"],
  ["ab🔑e", "ab…"],
])("clips %s to %s, and leaves no half of a character", (message, want) => {
  expect(clip({ reason: "Failed", message }, 4).message).toBe(want);
});

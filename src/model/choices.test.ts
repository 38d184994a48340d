import { expect, test } from "vitest";
import { joinChoices, splitChoices } from "./choices.js";

test.each([
  [[], ""],
  [["eu"], "eu"],
  [["eu", "us"], "eu,us"],
  [["Paris, France"], '["Paris, France"]'],
  [['a "b", c', "d"], String.raw`["a \"b\", c","d"]`],
  [["[1]"], "[1]"],
  [['["a"]'], '["a"]'],
])("%j is written as %s, and read back", (choices, text) => {
  expect(joinChoices(choices)).toBe(text);
  expect(splitChoices(text)).toEqual(choices);
});

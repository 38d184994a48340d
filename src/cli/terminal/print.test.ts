import { assert, property, string } from "fast-check";
import { expect, test } from "vitest";
import { harmless, hasColour, render, styled } from "./print.js";

test.each([
  ["keeps text, tabs and lines", "naïve\t日本 👩‍💻\n", "naïve\t日本 👩‍💻\n"],
  ["drops colours", "\x1b[1;31mred\x1b[0m", "red"],
  ["spells out a screen clear", "\x1b[2J", "\\x1b[2J"],
  ["spells out a window title", "\x1b]0;title\x07", "\\x1b]0;title\\x07"],
  ["spells out a sequence that dropping a colour would complete", "\x1b\x1b[m[2J", "\\x1b[2J"],
  ["spells out 8-bit controls, returns and backspaces", "\x9b\r\b\x7f", "\\x9b\\x0d\\x08\\x7f"],
  ["spells out a change of direction", "a\u202eb", "a\\u202eb"],
])("%s", (_name, text, want) => {
  expect(harmless(text)).toBe(want);
});

test("leaves no control character but tab and newline", () => {
  assert(property(string({ unit: "binary-ascii" }), (text) => /^[ -~\t\n]*$/.test(harmless(text))));
});

test.each([
  [{ isTTY: true }, {}, true],
  [{ isTTY: true }, { NO_COLOR: "1" }, false],
  [{ isTTY: true }, { TERM: "dumb" }, false],
  [{}, {}, false],
])("colour on %j with %j is %s", (stream, env, want) => {
  expect(hasColour(stream, env)).toBe(want);
});

test("only our own styles reach the terminal, and a line is cut by what shows", () => {
  const line = [styled("red", "Failed"), " \x1b[32mall\nis well"];
  expect(render(line, true)).toBe("\x1b[31mFailed\x1b[39m all is well");
  expect(render(line, true, 9)).toBe("\x1b[31mFailed\x1b[39m a…");
});

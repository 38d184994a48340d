import { expect, test } from "vitest";
import { readResults } from "./results.js";

const read = (bytes, problems = []) =>
  readResults(["R"], { files: new Map(bytes ? [["_results/R", bytes]] : []), problems });

test.each([
  [Buffer.from("é\n"), "é"],
  [Buffer.from("é\r\n"), "é"],
  [Buffer.from("\ufeffé"), "é"],
  [Buffer.from("\ufeffé\r\n", "utf16le"), "é"],
  [Buffer.from(" a\n\n"), " a\n"],
  [Buffer.from(""), ""],
])("%j is the text %j", (bytes, R) => {
  expect(read(bytes)).toEqual({ written: { R } });
});

test.each([
  [undefined, [], "ResultMissing"],
  [Buffer.from("caf\xe9", "latin1"), [], "ResultMalformed"],
  [Buffer.from("ab\0"), [], "ResultMalformed"],
  [undefined, [{ path: "_results/R", message: "it is large", tooLarge: true }], "ResultTooLarge"],
])("%j with the problems %j is refused as %s", (bytes, problems, reason) => {
  expect(read(bytes, problems).problem).toEqual({ reason, message: expect.stringMatching(/^\$ERRAND_RESULT\/R: /) });
});

test("what was written is given although another result is missing", () => {
  const left = readResults(["A", "B"], { files: new Map([["_results/B", Buffer.from("b")]]), problems: [] });
  expect(left).toMatchObject({ written: { B: "b" }, problem: { reason: "ResultMissing" } });
});

import { expect, test } from "vitest";
import { asLabel, asSubdomain, jobName } from "./names.js";

test.each([
  ["_A_b.1:2-", "a-b12"],
  ["V1.2", "v12"],
  ["--", ""],
  ["a".repeat(63), "a".repeat(63)],
  ["a".repeat(64), `${"a".repeat(30)}-014842d480b571495a4a0363793f7367`],
])("the label for %s", (text, want) => expect(asLabel(text)).toBe(want));

test.each([
  [".A_b.c.", "a-b.c"],
  ["--a--", "-a-"],
  ["-.a.-", "a"],
  ["a".repeat(254), `${"a".repeat(220)}-dfde09457e2017e31d4ecfaea010db8f`],
])("the subdomain for %s", (text, want) => expect(asSubdomain(text)).toBe(want));

test("a Job's name follows from the object's UID and the run's number", () => {
  const name = (uid, sequence) => jobName({ metadata: { name: "n".repeat(50), uid } }, sequence);
  expect(name("a", 1)).toMatch(/^n{39}-[0-9a-f]{16}$/);
  expect(new Set([name("a", 1), name("a", 1), name("a", 2), name("b", 1)]).size).toBe(3);
});

import { expect, test } from "vitest";
import { durationOfAtLeast, instant, withCommandFirst } from "./arguments.js";

test.each([
  ["-n prod --context=eu run a -p X=1", "run -n prod --context=eu a -p X=1"],
  ["-A list", "list -A"],
  ["dev -- kubectl -n a get", "dev -- kubectl -n a get"],
  ["-n", "-n"],
])("%s is read as %s", (given, want) => {
  expect(withCommandFirst(given.split(" "))).toEqual(want.split(" "));
});

test.each(["2027-01-31T09:00:00Z", "2027-01-31t09:00z", "2027-01-31 10:00 +01:00"])("%s is a time", (text) => {
  expect(instant(text)).toBe(Date.UTC(2027, 0, 31, 9));
});

test.each(["2027-01-31T09:00", "2027-02-30T09:00Z", "01/02/2027", "tomorrow", "5", ""])("%j is refused", (text) => {
  expect(() => instant(text)).toThrow("with its zone");
});

test("a flag's duration has a floor", () => {
  expect([durationOfAtLeast(0)("0s"), durationOfAtLeast(1000)("1s")]).toEqual([0, 1000]);
  expect(() => durationOfAtLeast(1000)("999ms")).toThrow("at least 1s");
  expect(() => durationOfAtLeast(0)("5")).toThrow("such as 90s");
});

import { expect, onTestFinished, test, vi } from "vitest";
import { addFileAssignment, atLeastOne, durationOfAtLeast, instant, pastBound, withCommandFirst } from "./arguments.js";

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

// To the API server, an empty namespace means all of them.
test("a list of namespaces holds no empty name, and cannot be empty", () => {
  expect(atLeastOne("namespace")("shop, billing,")).toEqual(["shop", "billing"]);
  for (const text of ["", " , "]) expect(() => atLeastOne("namespace")(text)).toThrow("Name at least one namespace");
});

test("a flag's duration has a floor", () => {
  expect([durationOfAtLeast(0)("0s"), durationOfAtLeast(1000)("1s")]).toEqual([0, 1000]);
  expect(() => durationOfAtLeast(1000)("999ms")).toThrow("at least 1s");
  expect(() => durationOfAtLeast(0)("5")).toThrow("such as 90s");
});

test.each([
  ["2027-01-24", { day: "2027-01-24" }],
  ["2027-01-24T09:00Z", Date.UTC(2027, 0, 24, 9)],
  ["7d", Date.UTC(2027, 0, 24)],
  ["-168h", Date.UTC(2027, 0, 24)],
  ["now", Date.UTC(2027, 0, 31)],
])("%s bounds a past period", (text, want) => {
  vi.setSystemTime(Date.UTC(2027, 0, 31));
  onTestFinished(() => void vi.useRealTimers());
  expect(pastBound(text)).toEqual(want);
});

test.each(["2027-02-30", "2027-01-31T09:00", "31/01/2027", "+2h", ""])("%j bounds no past period", (text) => {
  expect(() => pastBound(text)).toThrow("Give a day");
});

test.each(["values.yaml", "-", "TOKEN=", "=token.txt"])("--parameter-file %s points to --params-file", (text) => {
  expect(() => addFileAssignment(text)).toThrow("NAME=FILE. For a file of names and values, use --params-file");
});

import { expect, test } from "vitest";
import { isRfc3339 } from "./time.js";

test.each(["2027-01-31T09:00:00Z", "2028-02-29T23:59:59.123456789-08:00"])("%s is RFC 3339", (text) => {
  expect(isRfc3339(text)).toBe(true);
});

test.each([
  "2027-01-31",
  "2027-01-31T09:00Z",
  "2027-01-31T09:00:00",
  "2027-02-29T09:00:00Z",
  "2027-13-01T09:00:00Z",
  "2027-01-31T24:00:00Z",
  "2027-01-31T09:60:00Z",
  "2027-01-31T09:00:00+25:00",
  "1/2/27",
])("%s is not RFC 3339", (text) => {
  expect(isRfc3339(text)).toBe(false);
});

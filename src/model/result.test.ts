import { expect, test } from "vitest";
import { because, errorOf, fieldError } from "./result.js";

test("a reason gives its field as data, and a status that copies it stores only the sentence", () => {
  const why = because("InvalidSpec", fieldError("spec.steps[2]", "must be an object", " "));
  expect(errorOf(why)).toMatchObject({ field: "spec.steps[2]", detail: "must be an object" });
  for (const stored of [{ ...why }, JSON.parse(JSON.stringify(why))])
    expect(stored).toStrictEqual({ reason: "InvalidSpec", message: "spec.steps[2] must be an object" });
});

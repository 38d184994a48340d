import fc from "fast-check";
import { expect, test } from "vitest";
import { ApiError } from "../errors.js";
import { redacted } from "./redact.js";

const WEBHOOK = 'admission webhook "a.b.c" denied the request: ';
const POLICY = `secrets "db" is forbidden: ValidatingAdmissionPolicy 'strong' with binding 'b' denied request: `;

test.each([
  [
    400,
    { message: `${WEBHOOK}hunter2` },
    /^admission webhook "a.b.c" denied .* Secret db with status 400 \(Bad Request\)/,
  ],
  [422, { message: `${POLICY}hunter2`, reason: "Invalid" }, /^ValidatingAdmissionPolicy 'strong' denied .*\(Invalid\)/],
  [403, { message: 'secrets "db" is forbidden: exceeded quota: q' }, /status 403 \(Forbidden\): exceeded quota q$/],
  [
    422,
    { details: { causes: [{ reason: "FieldValueRequired", field: "data[tls.key]" }, { message: "hunter2" }] } },
    /: data\[tls.key\] \(FieldValueRequired\)$/,
  ],
  [599, {}, /^the API server refused the request to create Secret db with status 599 \(unknown\)$/],
])("says what was refused with %i, and by whom", (status, body, want) => {
  expect(redacted(new ApiError(status, body), "create Secret db").message).toMatch(want);
});

test("passes on no text, wherever the refusal puts it", () => {
  const openings = fc.constantFrom("", WEBHOOK, POLICY, "data", "data[", "Invalid", `${WEBHOOK}admission webhook "`);
  const text = fc.tuple(openings, fc.constantFrom("", '" denied the request', "]")).map((ends) => ends.join("hunter2"));
  const cause = fc.record({ reason: fc.oneof(text, fc.constant("FieldValueInvalid")), field: text, message: text });
  const body = fc.record({ reason: text, message: text, details: fc.record({ causes: fc.array(cause) }) });
  fc.assert(
    fc.property(body, (refusal) => {
      const error = redacted(new ApiError(422, refusal), "create Secret db");
      expect(JSON.stringify([error, error.message, error.stack])).not.toMatch(/hunter2|undefined/);
    }),
  );
});

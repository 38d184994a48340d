import { expect, test } from "vitest";
import { upgradeFindings } from "../../../../test/support/upgrade-findings.js";

const policy = { apiVersion: "errand.dev/v1", kind: "ErrandPolicy", metadata: { name: "one" }, spec: { limit: 1 } };
const ready = {
  type: "Ready",
  status: "True",
  reason: "Valid",
  message: "",
  lastTransitionTime: "2030-01-01T00:00:00Z",
};

test.each([
  ["a policy that no operator has served", policy, [expect.stringContaining("this one takes effect")]],
  [
    "a policy that one has served",
    { ...policy, status: { conditions: [ready] } },
    [expect.stringContaining("If you have switched them off")],
  ],
])("%s", async (_name, manifest, want) => {
  expect(await upgradeFindings(manifest)).toEqual(want);
});

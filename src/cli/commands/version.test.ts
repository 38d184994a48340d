import { expect, test } from "vitest";
import { leaseAnnotations } from "../../model/operator-info.js";
import { versionsOf } from "./version.js";

const renewTime = "2030-01-01T00:00:00Z";
const lease = (annotations, holderIdentity = "pod-a") => ({
  metadata: { namespace: "system", name: "errand", annotations },
  spec: { holderIdentity, renewTime, leaseDurationSeconds: 15 },
});
const of = (version) => leaseAnnotations("pod-a", { version });

test.each([
  ["the same release", lease(of("2.0.0")), "2.0.0", undefined],
  ["a newer operator", lease(of("2.1.0")), "2.1.0", /system is 2\.1\.0, and this client is 2\.0\.0/],
  ["an operator that does not name its release", lease(undefined), "1.x", /system is 1\.x/],
  ["such an operator, after a newer one has led", lease(of("2.0.0"), "pod-b"), "1.x", /system is 1\.x/],
  ["a Lease that was given up", lease(of("2.0.0"), ""), undefined, /no operator is running/],
])("%s", (_name, found, version, warning) => {
  expect(versionsOf("2.0.0", [found], Date.parse(renewTime))).toEqual({
    client: "2.0.0",
    operators: version ? [{ namespace: "system", version }] : [],
    warnings: warning ? [expect.stringMatching(warning)] : [],
  });
});

import { expect, test } from "vitest";
import { DEFAULT_CRON, settingsIn } from "./settings.js";

const base64 = (text) => Buffer.from(text).toString("base64");
const clusterWith = (plain, secret) => ({
  get: ({ kind }) => ({ data: { cron: kind === "Secret" ? secret && base64(base64(secret)) : plain } }),
});

test("the Secret overrides the ConfigMap field by field", () => {
  const cluster = clusterWith("kind: X\ncronFormat: quartz\nmaxMissedSchedules: 9", '{"maxMissedSchedules": 0}');
  expect(settingsIn("ns").cron(cluster)).toEqual({
    values: { ...DEFAULT_CRON, cronFormat: "quartz", maxMissedSchedules: 0 },
  });
});

test.each(["{", "maxMissedSchedules: -1", "cronHashNames: maybe"])("%j leaves the last good values", (text) => {
  const { cron } = settingsIn("ns");
  const { values } = cron(clusterWith("defaultTimezone: UTC+8"));
  expect(cron(clusterWith()).values).toEqual(DEFAULT_CRON);
  expect(cron(clusterWith(text))).toEqual({ values, problem: expect.stringContaining("ns/execution-dynamic-config") });
});

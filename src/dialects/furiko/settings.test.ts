import { expect, test } from "vitest";
import { DEFAULT_CRON, settingsIn } from "./settings.js";

const base64 = (text) => Buffer.from(text).toString("base64");
const clusterWith = (plain, secret) => ({
  get: ({ kind }) => ({ kind, data: { cron: kind === "Secret" ? secret && base64(base64(secret)) : plain } }),
});

test("the Secret overrides the ConfigMap field by field", () => {
  const cluster = clusterWith("kind: X\ncronFormat: quartz\nmaxMissedSchedules: 9", '{"maxMissedSchedules": 0}');
  expect(settingsIn("ns").cron(cluster)).toEqual({
    values: { ...DEFAULT_CRON, cronFormat: "quartz", maxMissedSchedules: 0 },
  });
});

const values = { ...DEFAULT_CRON, defaultTimezone: "UTC+8" };
const config = { status: { errand: { format: 1, cron: values } } };
const problem = expect.stringContaining("ns/execution-dynamic-config");

test.each([
  "{",
  "maxMissedSchedules: -1",
  "cronHashNames: maybe",
  "defaultTimezone: Asia/Singapor",
  "defaultTimeZone: UTC+8",
  "timezone: UTC+8",
  "cronFormat: Quartz",
])("%j leaves the stored good values, or none", (text) => {
  const { cron } = settingsIn("ns");
  expect(cron(clusterWith(), config).values).toEqual(DEFAULT_CRON);
  for (const cluster of [clusterWith(text), clusterWith("", text)]) {
    expect(cron(cluster, config)).toEqual({ values, problem });
    expect(cron(cluster)).toEqual({ values: undefined, problem });
  }
});

test.each(["Cron", "corn", "cron.yaml"])("a section named %s is a mistake", (key) => {
  const cluster = { get: ({ kind }) => ({ kind, data: { _readme: "", [key]: "" } }) };
  expect(settingsIn("ns").cron(cluster, config)).toEqual({ values, problem });
});

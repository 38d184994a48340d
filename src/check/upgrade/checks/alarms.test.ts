import { expect, test } from "vitest";
import { errand, shell } from "../../../../test/support/manifests.js";
import { upgradeFindings } from "../../../../test/support/upgrade-findings.js";

const parameters = [{ name: "DRY_RUN", default: "no" }];

test.each([
  ["default events", { notify: [{ channel: "a" }] }, ["the default now adds"]],
  ["the former default", { notify: [{ channel: "a", events: ["Failed", "Overdue"] }] }, ["the former default"]],
  ["chosen events", { notify: [{ channel: "a", events: ["Failed"] }] }, []],
  ["parameters beside a trigger", { parameters, triggers: { once: {} } }, ["no longer clears Overdue"]],
  ["parameters alone", { parameters }, []],
  ["a probe", { template: shell("true", { startupProbe: { exec: { command: ["true"] } } }) }, ["even if it exits 0"]],
])("%s", async (_name, spec, want) => {
  const findings = await upgradeFindings(errand("a", { template: shell("true"), ...spec }));
  expect(findings).toEqual(want.map((text) => expect.stringContaining(text)));
});

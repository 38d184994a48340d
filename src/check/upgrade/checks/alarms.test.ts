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

test.each([
  [{}, [expect.stringContaining("now makes the Errand Stalled")]],
  [{ once: {} }, []],
])("an unknown channel, with the triggers %j", async (triggers, want) => {
  const warning = { type: "Warning", status: "True", message: "spec.notify[0]: the operator has no channel a" };
  const object = { ...errand("a", { template: shell("true"), triggers }), status: { conditions: [warning] } };
  expect(await upgradeFindings(object)).toEqual(want);
});

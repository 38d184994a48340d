import { expect, test } from "vitest";
import { errand, shell } from "../../../../test/support/manifests.js";
import { upgradeFindings } from "../../../../test/support/upgrade-findings.js";

const api = [{ kind: "Deployment", name: "api" }];

test.each([
  ["a restart", { restart: api }, "Make sure that the chart has rollouts.restart"],
  ["a restart on a change", { restart: api, triggers: { onChange: {} } }, "no longer runs when it is created"],
  ["afterRollout", { template: shell("true"), triggers: { afterRollout: api } }, "waits for an available pod"],
])("%s", async (_name, spec, text) => {
  expect(await upgradeFindings(errand("a", spec))).toContainEqual(expect.stringContaining(text));
});

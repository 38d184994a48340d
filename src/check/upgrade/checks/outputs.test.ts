import { expect, test } from "vitest";
import { errand, shell } from "../../../../test/support/manifests.js";
import { upgradeFindings } from "../../../../test/support/upgrade-findings.js";

test("an output from a file is listed, and one from a folder is not", async () => {
  const outputs = [{ secret: "a" }, { secret: "b", file: "b.env" }];
  expect(await upgradeFindings(errand("mint", { template: shell("true"), outputs }))).toEqual([
    expect.stringMatching(/^spec\.outputs\[1\]\.file: .*now fails the run/),
  ]);
});

import { expect, test } from "vitest";
import { errand, shell } from "../../../../test/support/manifests.js";
import { upgradeFindings } from "../../../../test/support/upgrade-findings.js";
import { dependsOnStrictness } from "./shell.js";

test.each([
  "dump\nupload\n",
  "dump; upload",
  "#!/bin/sh -e\ndump\nupload",
  "echo 'set -e'\nupload",
  "cat > f <<EOF\nset -e\nEOF\nupload",
  "set -e\ndump |\n  gzip",
  'echo "$(dump | wc -c)"',
])("strictness could change %j", (script) => {
  expect(dependsOnStrictness(script)).toBe(true);
});

test.each([
  "# First; second | third\n\ndump\n",
  "dump &&\n  upload || alarm",
  `psql -c 'a; b | c'`,
  "if ready; then\n  dump\nfi",
  "set -e\ndump\nupload",
  "set -euo pipefail; dump | gzip; upload",
  "set +e\ndump\nupload",
])("it leaves %j as it is", (script) => {
  expect(dependsOnStrictness(script)).toBe(false);
});

test.each([
  [{ source: "dump" }, []],
  [{ source: "dump; upload" }, [/^spec.script: .*set -e/]],
  [{ source: "dump; upload", strict: false }, []],
  [{ source: "dump; upload", runtime: "python" }, []],
  [{ configMap: { name: "scripts", key: "main" } }, [/^spec.script: .*set -e/]],
  [{ source: "dump", image: "mine" }, [/^spec.script.image: .*bash/]],
  [{ source: "set -e; trap 'exit 0' TERM" }, [/^spec.script.source: .*143/]],
  [{ source: "upload &" }, [/^spec.script.source: .*background job/]],
  [{ source: "upload &", strict: false }, []],
  [{ source: "upload & wait $!" }, []],
  [{ source: "dump 2>&1 && get 'a?b&c' &>log" }, []],
  [{ source: "subprocess.Popen(['upload'])", runtime: "python" }, [/background job/]],
])("the script %j", async (script, want) => {
  const findings = await upgradeFindings(errand("a", { script: { runtime: "shell", ...script } }));
  expect(findings).toEqual(want.map((pattern) => expect.stringMatching(pattern)));
});

test("an output from a file is listed, and one from a folder is not", async () => {
  const outputs = [{ secret: "a" }, { secret: "b", file: "b.env" }];
  expect(await upgradeFindings(errand("mint", { template: shell("true"), outputs }))).toEqual([
    expect.stringMatching(/^spec\.outputs\[1\]\.file: .*now fails the run/),
  ]);
});

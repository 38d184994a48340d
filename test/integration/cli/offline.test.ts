import { mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { cronJob } from "../../support/cronjobs.js";
import { sharedCluster, startErrand, startProcess } from "../../support/index.js";
import { errandProgram } from "../../support/process.js";

const folder = await mkdtemp(join(tmpdir(), "errand-cli-"));
afterAll(() => rm(folder, { recursive: true }));

const errand = (...args) => startErrand(args, { cwd: folder }).exited;
const typo =
  "apiVersion: errand.dev/v1\nkind: Errand\nmetadata: {name: a}\nspec:\n  script: {runtime: shel, source: ls}\n";

describe.concurrent("with no cluster", () => {
  test("check names the file, line and field, in a file saved on Windows too", async () => {
    await writeFile(join(folder, "windows.yaml"), Buffer.from(`\ufeff${typo.replaceAll("\n", "\r\n")}`, "utf16le"));
    expect(await errand("check", "windows.yaml", "missing.yaml")).toEqual({
      code: 2,
      stderr: "",
      stdout:
        "missing.yaml: error: there is no such file. Check the path\n" +
        "windows.yaml:5:12: error: spec.script.runtime: unknown value. Did you mean shell?  (Errand a)\n" +
        "✗ 1 object checked, 2 errors\n",
    });
  });

  test("check passes a folder of sound files", async () => {
    const { code, stdout } = await startErrand(["check", "examples", "-o", "json"]).exited;
    expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 0, findings: [] });
  });

  test("convert stops reading at the size limit, and prints no Errand", async () => {
    expect(await errand("convert", "/dev/zero")).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("16 MiB"),
    });
  });

  test("convert gives a note once, and prints the rest only with --skip-refused", async () => {
    const jobs = [
      cronJob("a", "@daily"),
      cronJob("b", "@daily"),
      cronJob("c", "@never"),
      cronJob("d", "@daily", { suspnd: true }),
    ];
    const input = jobs.map((job) => JSON.stringify(job)).join("\n");
    const convert = (...args) => startErrand(["convert", "-", ...args], { input }).exited;
    expect(await convert()).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining("--skip-refused") });
    expect(await convert("--skip-refused", "missing.yaml")).toMatchObject({ code: 2, stdout: "" });

    const { code, stdout, stderr } = await convert("--skip-refused");
    expect([code, stdout.match(/(?<=^ {2}name: ).*/gm)]).toEqual([0, ["a", "b"]]);
    expect([stdout, stderr].map((text) => text.match(/controller manager's time zone/g).length)).toEqual([1, 1]);
    expect(stderr).toContain("refused CronJob c and CronJob d");
  });

  test("a cluster that is not there is one line, with no warning that a later Node would add", async () => {
    const config = (await readFile((await sharedCluster()).kubeconfig, "utf8")).replace(/(127\.0\.0\.1):\d+/, "$1:0");
    await writeFile(join(folder, "kubeconfig"), config);
    const options = { cwd: folder, env: { NODE_PENDING_DEPRECATION: "1" } };
    expect(await startErrand(["list", "--kubeconfig", "kubeconfig"], options).exited).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(/^errand list: cannot reach the cluster .*--context.*\n$/),
    });
  });

  test("it is a kubectl plugin, and completes in kubectl and in bash", async () => {
    const { bin } = JSON.parse(await readFile("package.json", "utf8"));
    for (const name of Object.keys(bin)) await symlink(errandProgram, join(folder, name));
    const options = { env: { PATH: folder + delimiter + process.env.PATH } };
    const script = `kubectl-errand --help | head -1; kubectl_complete-errand list -o y
      source <(errand completion bash); COMP_WORDS=(errand su); COMP_CWORD=1; _errand; echo "\${COMPREPLY[@]}"`;
    expect((await startProcess("bash", ["-c", script], options).exited).stdout).toBe(
      "Usage: kubectl errand [options] [command]\nyaml\n:4\nsuspend\n",
    );
  });
});

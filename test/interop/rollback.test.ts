import { mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { errand, shell, useOperator } from "../support/index.js";
import { outputOf } from "../support/process.js";

/** Release 1.0.0, which knows no steps. */
const RELEASE = "4d2596c";

const { test, operator } = useOperator();

async function buildRelease() {
  const cwd = await mkdtemp(join(tmpdir(), "errand-release-"));
  onTestFinished(() => rm(cwd, { recursive: true }));
  await outputOf("git", ["archive", "--output", join(cwd, "release.tar"), RELEASE]);
  await outputOf("tar", ["-xf", "release.tar"], { cwd });
  await symlink(resolve("node_modules"), join(cwd, "node_modules"));
  await outputOf(process.execPath, ["scripts/build.mjs"], { cwd });
  return join(cwd, "dist/errand.js");
}

test("after a rollback, a run with steps is no success, and none of its steps is run again", async ({ ns }) => {
  const program = await buildRelease();
  const [first, second] = [await ns.hold(), await ns.hold()];
  first.open();
  const steps = [first.script, second.script, "exit 1"].map((script, n) => ({
    name: `s${n}`,
    template: shell(script),
  }));
  await ns.apply(errand("job", { steps }));
  const name = await ns.start("job");
  await ns.until(() => second.waiting === 1);
  await operator.kill();
  second.open();
  await operator.start({ program });
  expect((await ns.untilFinished(name)).status.phase).toBe("Failed");
  expect((await ns.run("job")).status).toMatchObject({ phase: "Failed", reason: "InvalidTemplate" });

  await operator.restart();
  await operator.barrier();
  expect([first.arrivals, second.arrivals]).toEqual([1, 1]);
});

import { mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as base, describe, expect } from "vitest";
import { Pods, processesWith, sh, uniqueSleep } from "../support/dev-pods.js";
import { Cluster, dashboardUrl, startErrand, until } from "../support/index.js";

const test = base.extend<{ dir: string }>({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern
  dir: async ({}, use) => {
    const dir = await mkdtemp(join(tmpdir(), "errand-test-"));
    await use(dir);
    await rm(dir, { recursive: true, force: true });
  },
});

async function startDev(dir: string, script: string) {
  const dev = startErrand(["dev", "--dir", dir, "--dialects", "", "--", "sh", "-c", `echo command runs; ${script}`]);
  await until(dev.output, (output) => output.includes("command runs"));
  return dev;
}

// The two clusters run side by side.
describe.concurrent("errand dev", () => {
  test("plays the tour, and passes on the command's exit code", async ({ dir }) => {
    const script = "node scripts/tour.mjs && kubectl errand run make-url --wait --logs && exit 42";
    const { code, stdout, stderr } = await startErrand(["dev", "--dir", dir, "--", "sh", "-c", script]).exited;
    expect(code, stderr + stdout).toBe(42);
    expect(stderr).toContain("pulls no images");
    expect(stdout.match(/phase +Succeeded/g)).toHaveLength(4);
    expect(stdout).toMatch(
      /db-1.internal\/shop\?sslmode.*db-2.internal\/shop\?sslmode.*Making a URL for shop on db-2/s,
    );
    await until(() => processesWith(dir).length === 0);
  });

  test("leaves no process however it ends, and finds its objects again", async ({ dir }) => {
    const [container, command] = [uniqueSleep(), uniqueSleep()];
    const nothingLeft = () => until(() => expect([dir, container, command].flatMap(processesWith)).toEqual([]));
    const first = await startDev(dir, `${command} & wait`);
    const before = await Pods.in(await Cluster.connect(join(dir, "kubeconfig")));
    await before.start("p", sh(`trap '' TERM; echo once; ${container}`));
    await before.untilLogged("p", "once");
    expect(await (await fetch(await dashboardUrl(first))).text()).toContain("<title>Errand</title>");

    expect(await startErrand(["dev", "--dir", dir, "--", "true"]).exited).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`already running in ${dir}`),
    });
    first.child.kill("SIGKILL");
    await nothingLeft();

    const second = await startDev(dir, `${command} & wait`);
    const after = new Pods(await Cluster.connect(join(dir, "kubeconfig")), before.name);
    expect((await after.ended("p")).phase).toBe("Failed");
    await after.start("q", sh(`trap '' TERM; echo up; ${container}`));
    await after.untilLogged("q", "up");
    second.child.kill("SIGTERM");
    expect((await second.exited).code).toBe(143);
    await nothingLeft();
  });

  test("ends at once when it is interrupted while it starts", async ({ dir }) => {
    const dev = startErrand(["dev", "--dir", dir]);
    await until(() => processesWith(`--data-dir=${dir}`).length > 0);
    dev.child.kill("SIGINT");
    expect((await dev.exited).code).toBe(130);
    await until(() => processesWith(dir).length === 0);
  });

  test("refuses an unknown dialect, and a folder that holds other files", async ({ dir }) => {
    await writeFile(join(dir, "notes"), "mine");
    const refusal = (text: string) => ({ code: 2, stderr: expect.stringContaining(text) });
    expect(await startErrand(["dev", "--dir", dir, "--dialects", "x"]).exited).toMatchObject(refusal('has no "x"'));
    expect(await startErrand(["dev", "--dir", dir]).exited).toMatchObject(refusal("holds other files"));
    expect(await readdir(dir)).toEqual(["notes"]);
  });
});

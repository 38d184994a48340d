import { spawnSync } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { buildSimulator } from "../../scripts/simulate.mjs";
import { SAFEGUARDS } from "./safeguards.js";

const folder = await mkdtemp(join(tmpdir(), "errand-simulator-"));
const program = await buildSimulator(folder);
afterAll(() => rm(folder, { recursive: true }));

const run = (args: string) => spawnSync(process.execPath, [program, ...args.split(" ")], { encoding: "utf8" });
const summaryOf = (args: string) => run(args).stdout.trim().split("\n").at(-1);

test("keeps every promise on the fixed seeds", () => {
  const { status, stdout } = run("--seed 1 --seeds 10 --triggers 400 --jobs 2 --no-shrink");
  expect(stdout).toMatch(
    /^seeds=10 triggers=\d{4} runs=\d{4,} pods=\d{4,} writes=\d+ faults=\d{3,} violations=0 digest=\w{16}\n$/,
  );
  expect(status).toBe(0);
});

test("every valid pair of features meets, and agrees with the model", () => {
  const { status, stdout } = run("--workloads combined --pairs --seeds 400 --triggers 120 --jobs 2 --no-shrink");
  expect(stdout).toMatch(/^ {2}once\n(.* {2}\w+\n)+All \d+ pairs have met\nseeds=\d+ .* violations=0 /);
  expect(status).toBe(0);
});

test("a pair that never meets is a failure", () => {
  const { status, stdout } = run("--workloads combined --pairs --triggers 1");
  expect([status, stdout]).toEqual([1, expect.stringMatching(/These never met: .*rerun\+handler/)]);
});

// Otherwise the stress alone could make a safeguard's seed fail.
test("keeps them under the stresses that safeguards are tested with", () => {
  const settings = Object.values(SAFEGUARDS).flatMap(({ workloads, stress }) => (stress ? { workloads, stress } : []));
  for (const { workloads, stress } of new Map(settings.map((each) => [JSON.stringify(each), each])).values()) {
    const args = [program, "--seeds", "2", "--triggers", "50", "--workloads", workloads, "--stress", stress.join()];
    expect(spawnSync(process.execPath, args, { encoding: "utf8" }).stdout).toMatch(/^seeds=2 .* violations=0 /);
  }
  expect(settings).not.toHaveLength(0);
});

test("a seed gives the same history, whatever its process has simulated before", () => {
  const together = summaryOf("--seed 7 --seeds 2 --triggers 50");
  expect(together).toMatch(/digest=[0-9a-f]{16}$/);
  expect(summaryOf("--seed 7 --seeds 2 --triggers 50 --jobs 2")).toBe(together);
  expect(summaryOf("--seed 8 --seeds 2 --triggers 50")?.slice(-16)).not.toBe(together?.slice(-16));
});

test("--each-seed prints for each seed what a run of it alone ends with", () => {
  const lines = run("--seed 7 --seeds 2 --triggers 20 --each-seed").stdout.split("\n");
  expect(lines[0]).toMatch(/^seed=7 triggers=/);
  expect(lines[1]).toBe(summaryOf("--seed 8 --triggers 20")?.replace("seeds=1", "seed=8"));
});

// In this program, the variable NODE_FAULT has what a node does in place of ending a pod.
const faultyNode = {
  name: "faulty node",
  setup: (build) =>
    build.onLoad({ filter: /cluster.node\.ts$/ }, async ({ path }) => ({
      contents: `${await readFile(path, "utf8")}\nNode.prototype.end = new Function(process.env.NODE_FAULT);`,
      loader: "ts",
    })),
};
const faulty = await buildSimulator(join(folder, "faulty"), [faultyNode]);
const runWith = (NODE_FAULT: string, ...args: string[]) => {
  const all = [faulty, ..."--seed 3 --triggers 20 --workloads requests".split(" "), ...args];
  return spawnSync(process.execPath, all, { encoding: "utf8", env: { NODE_FAULT } });
};

test("a broken promise gives a shrunk trace, the command that repeats it, and exit code 1", () => {
  // Nothing settles if no pod ever ends.
  const { status, stdout } = runWith("");
  expect(stdout).toMatch(/ v\d+ .* team-\d+\/.*\n(.*\n)*Seed 3 FAILED\. Liveness: .*\nShrunk from \d\d+ parts to 1\n/);
  expect(stdout.split("\n").length).toBeLessThan(60);
  expect(status).toBe(1);
  const [, only] = /npm run simulate -- --seed 3 --triggers 20 --workloads requests --only "(.*)"/.exec(stdout) ?? [];
  expect(runWith("", "--only", only).stdout.split("\nRepeat")[0]).toBe(stdout.split("\nShrunk")[0]);
});

test.each([
  ["lets no other event run", "for (;;);", /spins, and lets nothing else run\n.* at _?Node\./],
  ["lets no time pass", "const again = () => this.scheduler.after(0, again); again()", /spins; its last write/],
])("a loop that %s is a failure with a trace", (_name, loop, violation) => {
  const { status, stdout } = runWith(loop, "--no-shrink");
  expect(stdout).toMatch(/ v\d+ .* team-\d+\/.*\n(.*\n)*Seed 3 FAILED\. P7: /);
  expect([status, stdout]).toEqual([1, expect.stringMatching(violation)]);
});

test.each(["--seed x", "--triggers 0", "--jobs 1.5", "--sead 1", "--workloads step", "--stress rain", "--only all"])(
  "refuses %s",
  (args) => {
    const { status, stderr } = run(args);
    expect([status, stderr]).toEqual([2, expect.stringContaining(args.split(" ")[0])]);
  },
);

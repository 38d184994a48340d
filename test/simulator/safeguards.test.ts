import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { buildSimulator } from "../../scripts/simulate.mjs";
import { startProcess } from "../support/process.js";
import { removable, SAFEGUARDS } from "./safeguards.js";

const folder = await mkdtemp(join(tmpdir(), "errand-simulator-"));
const program = await buildSimulator(folder, [removable]);
afterAll(() => rm(folder, { recursive: true }));

// The search ends at the first seed that fails, which is nearly always one of the first few.
test.for(Object.entries(SAFEGUARDS))("a seed fails without %s", async ([name, { workloads, caughtAs }]) => {
  const args = [program, "--seeds", "100", "--triggers", "200", "--workloads", workloads];
  const { stdout } = await startProcess(process.execPath, args, { env: { WITHOUT: name } }).exited;
  expect(/Seed \d+ FAILED.*/.exec(stdout)?.[0] ?? stdout).toMatch(caughtAs);
});

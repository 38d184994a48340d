import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { inspectFiles } from "../files/manifests.js";
import { STARTERS, type StarterName, starter } from "./starters.js";

const tasks = Object.keys(STARTERS).filter((name): name is StarterName => name in STARTERS);
// YAML would read the last two as a number and a boolean.
const names = [undefined, "a".repeat(63), "123", "true"];

test.each(tasks)("the starter %s passes errand check under any name, without a warning", async (task) => {
  const dir = await mkdtemp(join(tmpdir(), "errand-test-"));
  onTestFinished(() => rm(dir, { recursive: true }));
  await writeFile(join(dir, "errands.yaml"), names.map((name) => starter(task, name)).join("---\n"));
  const { entries, findings } = await inspectFiles([dir]);
  expect(findings).toEqual([]);
  expect(entries.filter(({ kind }) => kind)).toHaveLength(names.length);
});

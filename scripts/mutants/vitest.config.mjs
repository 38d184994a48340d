/** The unit tests, on the instrumented source. */
import { readFileSync } from "node:fs";
import { relative } from "node:path";
import { defineConfig } from "vitest/config";
import usual from "../../vitest.config.ts";

const sources = JSON.parse(readFileSync(process.env.MUTANT_SOURCES, "utf8"));
const { test } = usual.test.projects.find((project) => project.test.name === "unit");

export default defineConfig({
  root: process.cwd(),
  plugins: [{ name: "mutants", enforce: "pre", load: (path) => sources[relative(".", path)] }],
  test: { ...test, maxWorkers: 1, isolate: true, setupFiles: [...test.setupFiles, "scripts/mutants/note-reached.mjs"] },
});

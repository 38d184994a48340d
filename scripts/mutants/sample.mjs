/** Draws a seeded sample of mutants, and compiles them all into the source, where a variable switches one on. */
import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { Instrumenter } from "@stryker-mutator/instrumenter";

const FOLDERS = ["src/engine", "src/errand/run"];
const SILENT = { debug() {}, info() {}, warn() {}, isDebugEnabled: () => false };
const OPTIONS = { plugins: null, excludedMutations: [], ignorers: [] };

export function hashOf(value) {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);
}

/** The TypeScript files in the folders, with their text. */
export async function filesIn(folders) {
  const lists = folders.map(async (folder) =>
    (await readdir(folder, { recursive: true })).map((at) => join(folder, at)),
  );
  const names = (await Promise.all(lists)).flat().filter((name) => name.endsWith(".ts"));
  return Promise.all(names.sort().map(async (name) => ({ name, content: await readFile(name, "utf8") })));
}

/** Gives the mutants, and the instrumented text of each file that has one. */
export async function sampleOf(seed, count) {
  const instrumenter = new Instrumenter(SILENT);
  const files = (await filesIn(FOLDERS)).filter(({ name }) => !name.endsWith(".test.ts"));
  const all = await instrumenter.instrument(
    files.map((file) => ({ ...file, mutate: true })),
    OPTIONS,
  );
  const textOf = ({ fileName, location: { start, end } }) => {
    const lines = files
      .find(({ name }) => name === fileName)
      .content.split("\n")
      .slice(start.line, end.line + 1);
    return lines.with(-1, lines.at(-1).slice(0, end.column)).join("\n").slice(start.column);
  };
  // By what it changes and not by its line, so that an edit elsewhere keeps most of the sample.
  const seen = new Map();
  const ranked = all.mutants.map((mutant) => {
    const change = hashOf([mutant.fileName, textOf(mutant), mutant.replacement]);
    seen.set(change, (seen.get(change) ?? 0) + 1);
    return { ...mutant, rank: hashOf([seed, change, seen.get(change)]) };
  });
  const chosen = ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1)).slice(0, count);

  const rangesIn = (name) => chosen.filter(({ fileName }) => fileName === name).map(({ location }) => location);
  const narrowed = files
    .map((file) => ({ ...file, mutate: rangesIn(file.name) }))
    .filter(({ mutate }) => mutate.length > 0);
  const compiled = await instrumenter.instrument(narrowed, OPTIONS);
  const placeOf = ({ fileName, location, replacement }) => hashOf([fileName, location, replacement]);
  const switches = new Map(compiled.mutants.map((mutant) => [placeOf(mutant), mutant.id]));
  const brief = (text) => text.replace(/\s+/g, " ").slice(0, 100);
  return {
    total: all.mutants.length,
    sources: Object.fromEntries(compiled.files.map(({ name, content }) => [name, content])),
    mutants: chosen.map((mutant) => ({
      id: switches.get(placeOf(mutant)),
      title: `${mutant.fileName}:${mutant.location.start.line + 1}: ${brief(textOf(mutant))} => ${brief(mutant.replacement)}`,
    })),
  };
}

/** The command behind `npm run mutants`. It stores each verdict at once, and carries on from those when run again. */
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { filesIn, hashOf, sampleOf } from "./sample.mjs";
import { suitesIn } from "./suites.mjs";

const USAGE = "npm run mutants -- [--seed N] [--count N] [--first N] [--jobs N]";
const DEFAULTS = { seed: "1", count: "200", first: "999999", jobs: "1" };
const VERDICTS = ["caught", "changed a history", "no change seen", "not reached"];

function readFlags() {
  try {
    const options = Object.entries(DEFAULTS).map(([name, value]) => [name, { type: "string", default: value }]);
    const { values } = parseArgs({ options: Object.fromEntries(options) });
    const bad = Object.keys(values).find((name) => !/^[1-9]\d{0,5}$/.test(values[name]));
    if (bad) throw new Error(`--${bad} takes a whole number from 1 to 999999, not "${values[bad]}"`);
    return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, Number(value)]));
  } catch (error) {
    console.error(`${error.message}\nUsage: ${USAGE}`);
    process.exit(2);
  }
}

const flags = readFlags();
// So that the suites, which are in process groups of their own, are stopped too.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));

const { total, mutants, sources } = await sampleOf(flags.seed, flags.count);
const folder = resolve("node_modules/.cache/mutants", hashOf([mutants, sources]));
await mkdir(folder, { recursive: true });
const suites = await suitesIn(folder, sources);

/** What is in the file, or else what `make` gives, which is then stored there. */
async function stored(name, make) {
  const path = join(folder, `${name}.json`);
  if (existsSync(path)) return JSON.parse(await readFile(path, "utf8"));
  const value = await make();
  if (value !== undefined) await writeFile(path, JSON.stringify(value));
  return value;
}

// After an edit of the tests, only the survivors are tried again.
const edition = hashOf(await filesIn(["src", "test/simulator", "test/faults/rig", "test/support"]));
console.log(`${mutants.length} of ${total} mutants, with their verdicts in ${folder}`);
const survey = await stored(`survey-${edition}`, suites.survey);
const waiting = mutants.slice(0, flags.first);
const verdicts = [];
async function work() {
  for (let mutant = waiting.shift(); mutant; mutant = waiting.shift()) {
    const { id, title } = mutant;
    const startedAt = performance.now();
    const judged =
      (await stored(`caught-${id}`, () => undefined)) ??
      (await stored(`${id}-${edition}`, () => suites.judge(id, survey)));
    if (judged.verdict === "caught") await stored(`caught-${id}`, () => judged);
    verdicts.push(judged.verdict);
    const seconds = Math.round((performance.now() - startedAt) / 1000);
    console.log(`${judged.verdict} (${seconds} s): ${title}${judged.by ? `\n    ${judged.by.slice(0, 160)}` : ""}`);
  }
}
await Promise.all(Array.from({ length: flags.jobs }, work));

const counts = VERDICTS.map((verdict) => verdicts.filter((each) => each === verdict).length);
const [caught] = counts;
console.log(counts.map((count, place) => `${VERDICTS[place]}: ${count}`).join(", "));
console.log(`Caught ${((100 * caught) / verdicts.length).toFixed(1)}%. Some survivors may be equivalent`);
process.exitCode = caught < verdicts.length ? 1 : 0;

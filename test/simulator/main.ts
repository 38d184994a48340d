/** The command behind `npm run simulate`. */

import { fork } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { parseArgs } from "node:util";
import { FOREIGN_DIALECTS } from "./deployment.js";
import { STRESSES } from "./faults.js";
import { loadCrds } from "./product.js";
import { type Counts, type Outcome, Simulation } from "./simulation.js";
import { WORKLOADS } from "./workloads/index.js";

const USAGE =
  "npm run simulate -- [--seed N] [--seeds N] [--triggers N] [--jobs N] [--workloads A,B] [--stress A,B] [--each-seed] [--keep-going] [--full-trace]";
const TRACE_LINES = 40;
/** Nearly all that a simulation allocates dies young. */
const WORKER_FLAGS = ["--max-semi-space-size=64"];

function readFlags() {
  try {
    const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const;
    const options = {
      seed: text,
      seeds: text,
      triggers: text,
      jobs: text,
      workloads: text,
      stress: text,
      "each-seed": flag,
      "keep-going": flag,
      "full-trace": flag,
    };
    const { values } = parseArgs({ options });
    const number = (name: "seed" | "seeds" | "triggers" | "jobs", fallback: number, least = 1): number => {
      const given = values[name] ?? String(fallback);
      if (/^\d{1,9}$/.test(given) && Number(given) >= least) return Number(given);
      throw new Error(`--${name} takes a whole number from ${least} to 999999999, not "${given}"`);
    };
    const list = (name: "workloads" | "stress", known: readonly string[]): string[] | undefined => {
      const given = values[name]?.split(",");
      if (given?.some((each) => !known.includes(each))) throw new Error(`--${name} takes any of ${known.join(",")}`);
      return given;
    };
    const choices = [
      values.workloads && ` --workloads ${values.workloads}`,
      values.stress && ` --stress "${values.stress}"`,
    ];
    return {
      workloads: list("workloads", Object.keys(WORKLOADS)) ?? Object.keys(WORKLOADS),
      stressed: list("stress", STRESSES) ?? [],
      choice: choices.join(""),
      seed: number("seed", 1, 0),
      seeds: number("seeds", 1),
      triggers: number("triggers", 1000),
      jobs: number("jobs", 1),
      eachSeed: values["each-seed"],
      keepGoing: values["keep-going"],
      traceLines: values["full-trace"] ? Infinity : TRACE_LINES,
    };
  } catch (error) {
    console.error(`${error.message}\nUsage: ${USAGE}`);
    process.exit(2);
  }
}

const flags = readFlags();

/** Simulates each seed that the parent sends. */
async function work(): Promise<void> {
  const crds = loadCrds(FOREIGN_DIALECTS);
  let simulation: Simulation;
  process.on("unhandledRejection", (error) => simulation.fail(`P8: the operator would have crashed: ${error}`));
  process.on("message", async (seed: number) => {
    simulation = new Simulation(seed, await crds, flags.workloads, flags.stressed);
    const broken = (error: Error): Partial<Outcome> => ({ seed, violation: `The simulator failed: ${error.stack}` });
    process.send?.(await simulation.run(flags.triggers, flags.traceLines).catch(broken));
  });
}

function summaryOf(outcomes: readonly Outcome[]): string {
  const names: (keyof Counts)[] = ["triggers", "runs", "pods", "writes", "faults"];
  const totals = names.map((name) => `${name}=${outcomes.reduce((sum, { counts }) => sum + (counts?.[name] ?? 0), 0)}`);
  const failures = outcomes.filter(({ violation }) => violation).length;
  const digest = createHash("sha256").update(outcomes.map((outcome) => outcome.digest).join());
  return `${totals.join(" ")} violations=${failures} digest=${digest.digest("hex").slice(0, 16)}`;
}

async function lead(): Promise<void> {
  const startedAt = performance.now();
  const outcomes: Outcome[] = [];
  let [taken, failures] = [0, 0];
  const job = async (): Promise<void> => {
    const worker = fork(process.argv[1], process.argv.slice(2), { execArgv: [...WORKER_FLAGS, ...process.execArgv] });
    const died = once(worker, "exit").then(() => [{ violation: "The simulator's process died" }]);
    while (taken < flags.seeds && worker.connected && (failures === 0 || flags.keepGoing)) {
      const place = taken++;
      const seed = flags.seed + place;
      worker.send(seed);
      const [outcome] = await Promise.race([once(worker, "message"), died]);
      outcomes[place] = outcome;
      if (flags.eachSeed) console.log(`seed=${seed} ${summaryOf([outcome])}`);
      if (!outcome.violation) continue;
      failures++;
      console.log([...(outcome.trace ?? []), `Seed ${seed} FAILED. ${outcome.violation}`].join("\n"));
      console.log(`Repeat it with: npm run simulate -- --seed ${seed} --triggers ${flags.triggers}${flags.choice}\n`);
    }
    if (worker.connected) worker.disconnect();
  };
  await Promise.all(Array.from({ length: Math.min(flags.jobs, flags.seeds) }, job));

  console.error(`Took ${((performance.now() - startedAt) / 1000).toFixed(1)} s`);
  console.log(`seeds=${outcomes.length} ${summaryOf(outcomes)}`);
  process.exitCode = failures > 0 ? 1 : 0;
}

await (process.send ? work() : lead());

/** The command behind `npm run simulate`. */

import { type ChildProcess, fork } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { parseArgs } from "node:util";
import { FOREIGN_DIALECTS } from "./deployment.js";
import { STRESSES } from "./faults.js";
import { tableOf, VALID_PAIRS } from "./generator/features.js";
import { loadCrds } from "./product.js";
import { leavesOf, shrink } from "./shrink.js";
import { type Counts, type Outcome, Simulation } from "./simulation.js";
import { watchForLoops } from "./watchdog.js";
import { WORKLOADS } from "./workloads/index.js";

const USAGE =
  "npm run simulate -- [--seed N] [--seeds N] [--triggers N] [--jobs N] [--workloads A,B] [--stress A,B] [--only A,B] [--pairs] [--each-seed] [--no-shrink] [--keep-going] [--full-trace]";
const TRACE_LINES = 40;
/** Nearly all that a simulation allocates dies young, and the other cores have simulations of their own. */
const WORKER_FLAGS = ["--max-semi-space-size=64", "--single-threaded-gc"];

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
      only: text,
      pairs: flag,
      "each-seed": flag,
      "no-shrink": flag,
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
    if (values.only?.split(",").some((part) => !/^[1-9]\d{0,5}(\/|$)/.test(part)))
      throw new Error("--only takes the parts of a history as a failure prints them, such as 1/team-11/steps/4");
    if (values.pairs) values.stress ??= "features";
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
      only: values.only?.split(","),
      shrinks: !values["no-shrink"] && !values.only,
      pairs: values.pairs,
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

interface Job {
  readonly seed: number;
  readonly only?: readonly string[];
}

/** Simulates each job that the parent sends. */
async function work(): Promise<void> {
  const crds = loadCrds(FOREIGN_DIALECTS);
  let simulation: Simulation | undefined;
  const reportLoop = (stack: string): void => {
    const frames = stack.split("\n").slice(3).join("\n");
    process.send?.({
      ...simulation?.failure(`P7: the operator spins, and lets nothing else run\n${frames}`),
      isLast: true,
    });
    process.kill(process.pid, "SIGKILL");
  };
  watchForLoops(() => simulation?.scheduler.events, reportLoop);
  process.on("unhandledRejection", (error) => simulation?.fail(`P8: the operator would have crashed: ${error}`));
  process.on("message", async ({ seed, only }: Job) => {
    simulation = new Simulation(seed, await crds, { ...flags, only });
    const broken = (error: Error): Partial<Outcome> => ({ seed, violation: `The simulator failed: ${error.stack}` });
    const outcome = await simulation.run().catch(broken);
    simulation = undefined;
    process.send?.(outcome);
  });
}

/** A process that simulates. One that has ended is replaced. */
class Worker {
  private child: ChildProcess | undefined;
  private died: Promise<unknown[]> | undefined;
  hasSpun = false;

  async simulate(job: Job): Promise<Outcome> {
    if (!this.child?.connected || this.hasSpun) {
      this.child = fork(process.argv[1], process.argv.slice(2), { execArgv: [...WORKER_FLAGS, ...process.execArgv] });
      this.died = once(this.child, "close").then(() => [{ violation: "The simulator's process died" }]);
    }
    this.child.send(job);
    const [outcome] = await Promise.race([once(this.child, "message"), this.died]);
    this.hasSpun = Boolean(outcome.isLast);
    return outcome;
  }

  close(): void {
    if (this.child?.connected) this.child.disconnect();
  }
}

async function reportOf(seed: number, failure: Outcome, worker: Worker): Promise<string> {
  // Each replay of a loop would take the watchdog's whole patience.
  const shrinks = flags.shrinks && !worker.hasSpun;
  const shrunk = shrinks ? await shrink(failure, (only) => worker.simulate({ seed, only })) : failure;
  const only = shrunk === failure ? flags.only : leavesOf(shrunk.parts ?? []);
  const command = `npm run simulate -- --seed ${seed} --triggers ${flags.triggers}${flags.choice}`;
  return [
    ...(shrunk.trace ?? []),
    `Seed ${seed} FAILED. ${shrunk.violation}`,
    ...(shrunk === failure ? [] : [`Shrunk from ${leavesOf(failure.parts ?? []).length} parts to ${only?.length}`]),
    `Repeat it with: ${command}${only ? ` --only "${only}"` : ""}\n`,
  ].join("\n");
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
  const unmet = new Set(VALID_PAIRS);
  const isDone = (): boolean => (failures > 0 && !flags.keepGoing) || (Boolean(flags.pairs) && unmet.size === 0);
  const job = async (): Promise<void> => {
    const worker = new Worker();
    while (taken < flags.seeds && !isDone()) {
      const place = taken++;
      const seed = flags.seed + place;
      const outcome = await worker.simulate({ seed, only: flags.only });
      outcomes[place] = outcome;
      for (const pair of outcome.pairs ?? []) unmet.delete(pair);
      if (flags.eachSeed) console.log(`seed=${seed} ${summaryOf([outcome])}`);
      if (!outcome.violation) continue;
      failures++;
      console.log(await reportOf(seed, outcome, worker));
    }
    worker.close();
  };
  await Promise.all(Array.from({ length: Math.min(flags.jobs, flags.seeds) }, job));

  console.error(`Took ${((performance.now() - startedAt) / 1000).toFixed(1)} s`);
  if (flags.pairs) {
    console.log(tableOf(outcomes.map(({ pairs = [] }) => pairs)).join("\n"));
    console.log(
      unmet.size > 0 ? `These never met: ${[...unmet].join(" ")}` : `All ${VALID_PAIRS.length} pairs have met`,
    );
  }
  console.log(`seeds=${outcomes.length} ${summaryOf(outcomes)}`);
  process.exitCode = failures > 0 || (flags.pairs && unmet.size > 0) ? 1 : 0;
}

await (process.send ? work() : lead());

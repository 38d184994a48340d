/** `npm run bench`. docs/performance.md has the method. */

import { access, readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { MINUTE, SECOND } from "../src/model/time.js";
import { allCrds, build } from "../test/support/build.js";
import { APIS } from "./apis.js";
import { ARCHIVE_CASES } from "./cases/archive.js";
import { children } from "./cases/children.js";
import { CLIENT_CASES } from "./cases/clients.js";
import { fleet, idle } from "./cases/fleet.js";
import { growth } from "./cases/growth.js";
import { kubelet } from "./cases/kubelet.js";
import { delays, latency } from "./cases/latency.js";
import { bystanders, footprint } from "./cases/memory.js";
import { chains, race } from "./cases/race.js";
import { schedules, shipped, writes } from "./cases/schedules.js";
import { sets } from "./cases/sets.js";
import { startup } from "./cases/startup.js";
import { steps } from "./cases/steps.js";
import { neighbors, TENANT_ROWS, tenants } from "./cases/tenants.js";
import { fanout, throughput } from "./cases/volume.js";
import { gates, policy } from "./cases/waiting.js";
import { webhooks } from "./cases/webhooks.js";
import { lineOf, type Row, tableOf, writePage } from "./report.js";
import { runCase } from "./run-case.js";

/** The table of docs/performance.md, in its order. */
const TABLE = [kubelet, race, fanout, schedules, steps, children, neighbors];
const CASES = [
  ...TABLE,
  latency,
  delays,
  chains,
  gates,
  policy,
  startup,
  shipped,
  footprint,
  writes,
  bystanders,
  growth,
  tenants,
  fleet,
  sets,
  idle,
  throughput,
  webhooks,
  ...ARCHIVE_CASES,
  ...CLIENT_CASES,
];

function positive(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError("Give a number above 0.");
  return Number(text);
}

function someOf<T extends { name: string }>(all: readonly T[]): (text: string) => T[] {
  return (text) => {
    const names = text.split(",");
    const unknown = names.find((name) => !all.some((each) => each.name === name));
    if (unknown !== undefined) throw new InvalidArgumentError(`Choose from ${all.map(({ name }) => name).join(", ")}.`);
    return all.filter(({ name }) => names.includes(name));
  };
}

const args = process.argv.slice(1);
const program = new Command("npm run bench --")
  .option("--only <cases>", CASES.map(({ name }) => name).join(", "), someOf(CASES))
  .option("--scale <factor>", "multiplies every size", positive, 1)
  .option("--repeats <count>", "rounds for each figure", positive, 3)
  .option("--minutes <limit>", "a case is given up after this long", positive, 30)
  .option("--baseline <folder>", "a built checkout of an earlier release, whose operator `race` also runs")
  .option("--apis <names>", "for `delays` and `race`; the first also for `throughput`", someOf(APIS))
  .option(
    "--rows <names>",
    `for \`tenants\` and \`neighbors\`: ${TENANT_ROWS.join(", ")}`,
    someOf(TENANT_ROWS.map((name) => ({ name }))),
  )
  .option("--operator <command>", "run this in place of Errand, with KUBECONFIG set")
  .option("--crds <file>", "install these in place of Errand's")
  .option("--write", "put the table in docs/performance.md")
  .parse(args, { from: "user" });
const flags = program.opts();

if (flags.write && flags.only) program.error("--write replaces the whole table, so leave out --only.");
const baseline = flags.baseline && resolve(flags.baseline, "dist/errand.js");
if (baseline) await access(baseline).catch(() => program.error(`There is no ${baseline}. Run npm run build there.`));
await build();
const { scale, repeats, operator, apis = APIS } = flags;
const crds = await (flags.crds ? readFile(flags.crds, "utf8") : allCrds());
const cases: typeof CASES = flags.only ?? TABLE;
const picked = flags.rows?.map(({ name }: { name: string }) => name);
const rows: Row[] = [];

function report(row: Row): void {
  rows.push(row);
  console.error(lineOf(row));
}

const settings = { scale, repeats, operator, apis, rows: picked, crds, baseline, limitMs: flags.minutes * MINUTE };
for (const each of cases) {
  await runCase(each, settings, report);
  console.error(`${Math.round(performance.now() / SECOND)} s gone, after ${each.name}`);
  if (flags.write) await writePage(rows, args);
}
console.log(tableOf(rows));
process.exit(rows.some(({ samples }) => samples.length === 0) ? 1 : 0);

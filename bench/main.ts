/** `npm run bench`. docs/performance.md has the method. */
import { readFile } from "node:fs/promises";
import { Command, InvalidArgumentError } from "commander";
import { MINUTE, SECOND } from "../src/model/time.js";
import { allCrds, build } from "../test/support/build.js";
import { APIS } from "./apis.js";
import { ARCHIVE_CASES } from "./cases/archive.js";
import { fleet, idle } from "./cases/fleet.js";
import { growth } from "./cases/growth.js";
import { delays, latency } from "./cases/latency.js";
import { bystanders, footprint } from "./cases/memory.js";
import { output } from "./cases/output.js";
import { race } from "./cases/race.js";
import { schedules, shipped, writes } from "./cases/schedules.js";
import { startup } from "./cases/startup.js";
import { steps } from "./cases/steps.js";
import { TENANT_ROWS, tenants } from "./cases/tenants.js";
import { fanout, throughput } from "./cases/volume.js";
import { gates, policy } from "./cases/waiting.js";
import { webhooks } from "./cases/webhooks.js";
import { HEADER, lineOf, type Row, writePage } from "./report.js";
import { runCase } from "./run-case.js";

const CASES = [
  latency,
  delays,
  race,
  steps,
  gates,
  policy,
  startup,
  shipped,
  footprint,
  writes,
  bystanders,
  growth,
  tenants,
  fanout,
  schedules,
  fleet,
  idle,
  output,
  throughput,
  webhooks,
  ...ARCHIVE_CASES,
];
/** These time nothing, so `shipped`, which only waits on a rate limit, can run beside them. */
const UNTIMED = [footprint, writes, bystanders];
/** How far a case may overrun its share, at the cost of later ones, before it is given up. */
const OVERRUN = 2;
const TEARDOWN_MS = 10 * SECOND;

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
const flags = new Command("npm run bench --")
  .option("--only <cases>", CASES.map(({ name }) => name).join(", "), someOf(CASES))
  .option("--scale <factor>", "multiplies every size", positive, 1)
  .option("--repeats <count>", "rounds for each figure", positive, 3)
  .option("--minutes <limit>", "rounds are left out to stay within it", positive, 60)
  .option("--apis <names>", "for `delays` and `race`; the first also for `throughput`", someOf(APIS))
  .option("--rows <names>", `for \`tenants\`: ${TENANT_ROWS.join(", ")}`, someOf(TENANT_ROWS.map((name) => ({ name }))))
  .option("--operator <command>", "run this in place of Errand, with KUBECONFIG set")
  .option("--crds <file>", "install these in place of Errand's")
  .option("--write", "put the results in docs/performance.md")
  .parse(args, { from: "user" })
  .opts();

const end = performance.timeOrigin + flags.minutes * MINUTE - TEARDOWN_MS;
await build();
const { scale, repeats, operator, apis = APIS } = flags;
const crds = await (flags.crds ? readFile(flags.crds, "utf8") : allCrds());
const cases: typeof CASES = flags.only ?? CASES;
const picked = flags.rows?.map(({ name }: { name: string }) => name);
const rows: Row[] = [];

function report(row: Row): void {
  rows.push(row);
  console.log(lineOf(row));
}

console.log(HEADER);
let aside: Promise<void> | undefined;
for (const [index, each] of cases.entries()) {
  const began = Date.now();
  const sharesLeft = cases.slice(index).reduce((sum, { share }) => sum + share, 0);
  const allowed = ((end - began) * each.share) / sharesLeft;
  const deadlines = { planned: began + allowed, latest: Math.min(began + allowed * OVERRUN + 2 * MINUTE, end) };
  const running = runCase(each, { scale, repeats, operator, apis, rows: picked, crds }, deadlines, report);
  if (each === shipped) aside = running;
  else await running;
  if (!UNTIMED.includes(cases[index + 1])) await aside;
  console.error(`${Math.round(performance.now() / SECOND)} s gone, after ${each.name}`);
  if (flags.write) await writePage(rows, args);
}
process.exit(rows.some(({ samples }) => samples.length === 0) ? 1 : 0);

/** How long people wait for a command or a page: among few errands and many, and for a long log. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
import { errandRuns } from "../../src/api/errand/resources.js";
import { LogFile } from "../../src/dev/node/log-file.js";
import { findProgram } from "../../src/dev/process.js";
import { MINUTE, SECOND } from "../../src/model/time.js";
import { dashboardUrl } from "../../test/support/dashboard.js";
import { errandProgram, outputOf, type Running, startErrand } from "../../test/support/process.js";
import { type Bench, type Case, median } from "../case.js";
import { atMost } from "../report.js";
import type { Rig } from "../rig.js";
import { now } from "../space.js";
import { serveLogs } from "./archive-logs.js";
import { addHistory, idleFleet } from "./fleet.js";

interface Timing {
  readonly seconds: number;
  /** Of the command, or of the dashboard's server. */
  readonly cpuSeconds: number;
}

interface Target {
  readonly rig: Rig;
  readonly namespace: string;
  readonly run: string;
  readonly ui: Running;
  readonly url: URL;
}

const TICKS_A_SECOND = 100;
const LINE = `${"x".repeat(99)}\n`;

/** `RUN` stands for a finished run. Those that only write, such as `cancel`, read one object and nothing else. */
const COMMANDS = [
  ...["list", "list --runs", "get idle-0", "get RUN", "why idle-0", "why RUN", "wait idle-0"],
  ...["next", "next idle-0", "graph", "graph idle-0", "rerun idle-0", "run idle-0", "cancel idle-1"],
];

/** Each page, and what is on it once it has loaded. */
const PAGES = {
  "/": "a.name",
  "/errands/errand/NS/idle-0": "a.name",
  "/runs": "a.name",
  "/runs?q=idle-1": "a.name",
  "/runs/errand/NS/RUN": ".timeline",
  "/approvals": ".card .empty",
  "/calendar": ".week",
  "/graph": ".card .empty",
};

/** User and system time of a process or, with `ofChildren`, of those that it has waited for. */
function cpuSeconds(pid: number | undefined, ofChildren = false): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /, "")
    .split(" ");
  const first = ofChildren ? 13 : 11;
  return (Number(fields[first]) + Number(fields[first + 1])) / TICKS_A_SECOND;
}

async function timed(cpu: () => number, work: () => Promise<unknown>): Promise<Timing> {
  const [began, spent] = [now(), cpu()];
  await work();
  return { seconds: (now() - began) / SECOND, cpuSeconds: cpu() - spent };
}

/** Into a pipe, as scripts read it. */
function timeCommand({ rig, namespace, run }: Target, line: string): Promise<Timing> {
  const script = `set -o pipefail; "$0" "$1" ${line.replace("RUN", run)} -n ${namespace} | wc -c`;
  const env = { KUBECONFIG: rig.plane.kubeconfig };
  return timed(
    () => cpuSeconds(process.pid, true),
    () => outputOf("bash", ["-c", script, process.execPath, errandProgram], { env }),
  );
}

/** In a new tab. */
async function timePage(
  browser: Browser,
  target: Target,
  path: string,
  until: (page: Page) => Promise<unknown>,
): Promise<Timing> {
  const { namespace, run, ui, url } = target;
  const page = await browser.newPage();
  page.setDefaultTimeout(2 * MINUTE);
  const address = url.origin + path.replace("NS", namespace).replace("RUN", run) + url.hash;
  const load = (): Promise<unknown> => page.goto(address).then(() => until(page));
  return timed(() => cpuSeconds(ui.child.pid), load).finally(() => page.close());
}

async function withDashboards(
  clusters: readonly Omit<Target, "ui" | "url">[],
  measure: (browser: Browser, targets: Target[]) => Promise<void>,
): Promise<void> {
  const browser = await chromium.launch({ executablePath: findProgram("chromium"), args: ["--disable-gpu"] });
  const uis = clusters.map(({ rig, namespace }) =>
    startErrand(["ui", "--port", "0", "-n", namespace, "--kubeconfig", rig.plane.kubeconfig]),
  );
  try {
    const urls = await Promise.all(uis.map(dashboardUrl));
    await measure(
      browser,
      clusters.map((cluster, place) => ({ ...cluster, ui: uis[place], url: urls[place] })),
    );
  } finally {
    for (const { child } of uis) child.kill("SIGKILL");
    await browser.close();
  }
}

function report(
  bench: Bench,
  what: string,
  limit: number,
  timings: Timing[],
  baseline?: { name: string; timings: Timing[] },
): void {
  const secondsOf = (all: Timing[]): number[] => all.map(({ seconds }) => seconds);
  bench.report({
    what,
    unit: "s",
    samples: secondsOf(timings),
    baseline: baseline && { name: baseline.name, samples: secondsOf(baseline.timings) },
    target: atMost(limit),
    also: [{ unit: "s of CPU", value: median(timings.map(({ cpuSeconds }) => cpuSeconds)) }],
  });
}

/** Each errand has a schedule and one finished run. No operator runs, so only the clients are at work. */
async function amongErrands(bench: Bench): Promise<void> {
  const sizes = [bench.size(10_000), bench.size(100)];
  const clusters: Omit<Target, "ui" | "url">[] = [];
  for (const size of sizes) {
    const rig = await bench.rig();
    const space = await idleFleet(rig, size);
    await addHistory(rig, space, 1);
    clusters.push({ rig, namespace: space.name, run: "idle-0-0" });
  }
  await withDashboards(clusters, async (browser, targets) => {
    const compare = async (what: string, time: (target: Target) => Promise<Timing>): Promise<void> => {
      const [many, few] = await bench.rounds(...targets.map((target) => () => time(target)));
      report(bench, `${what}, among ${sizes[0]} errands`, 2, many, { name: `among ${sizes[1]}`, timings: few });
    };
    for (const [path, selector] of Object.entries(PAGES))
      await compare(`The page \`${path}\``, (target) =>
        timePage(browser, target, path, (page) => page.locator(selector).first().waitFor()),
      );
    for (const line of COMMANDS) await compare(`\`errand ${line}\``, (target) => timeCommand(target, line));
  });
}

async function longLog(bench: Bench): Promise<void> {
  // A pod that ends at once is never bound to the node, and so has no log.
  const [rig, megabytes] = [await bench.rig({ podMs: SECOND }), bench.size(100)];
  const file = new LogFile(join(rig.plane.dir, "long.log"), false);
  for (let written = 0; written < megabytes; written++) file.append(Buffer.from(LINE.repeat(1e6 / LINE.length)));
  file.append(Buffer.from("the end\n"));
  const kubelet = await serveLogs(rig, () => file);
  await rig.serve();
  await rig.halt();
  const [{ metadata, status }] = await rig.client.list(errandRuns);
  const [namespace, run] = [metadata.namespace, metadata.name];
  await withDashboards([{ rig, namespace, run }], async (browser, [target]) => {
    const kubectl = [join(rig.plane.binDir, "kubectl"), "--kubeconfig", rig.plane.kubeconfig, "-n", namespace];
    const bare = `${kubectl.join(" ")} logs --timestamps ${status?.attempts?.[0].name} | wc -c`;
    const onPage = (query: string, until: (page: Page) => Promise<unknown>) => (): Promise<Timing> =>
      timePage(browser, target, `/runs/errand/NS/RUN${query}`, until);
    const theEnd = (page: Page): Promise<void> => page.getByRole("log").getByText("the end").waitFor();
    const [kubectls, ...ours] = await bench.rounds(
      () =>
        timed(
          () => 0,
          () => outputOf("bash", ["-c", bare]),
        ),
      () => timeCommand(target, "logs RUN"),
      onPage("", theEnd),
      onPage("?q=end", (page) => page.getByText("Matches in the whole log: 1.").waitFor()),
      onPage("", async (page) => {
        const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download").click()]);
        await download.path();
      }),
    );
    for (const [place, what] of [
      "`errand logs`",
      "its end on the page",
      "a search on the page",
      "its download",
    ].entries())
      report(bench, `A log of ${megabytes} MB: ${what}`, 10, ours[place], {
        name: "`kubectl logs`",
        timings: kubectls,
      });
  }).finally(() => kubelet.close());
}

export const CLIENT_CASES: readonly Case[] = [
  { name: "clients", run: amongErrands },
  { name: "long-log", run: longLog },
];

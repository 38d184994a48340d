/** What a newcomer would time first: a fresh process, against plain Jobs. */
import { errandRuns, errands } from "../../src/api/errand/resources.js";
import { pods } from "../../src/kube/objects.js";
import { SECOND } from "../../src/model/time.js";
import { errand, isFinished } from "../../test/support/manifests.js";
import { type Api, batch, isSeen, native, runOf, template } from "../apis.js";
import { type Bench, type Case, each, inTurn, median } from "../case.js";
import { atMost, atMostTimes, costRow } from "../report.js";
import type { Cost, Rig } from "../rig.js";
import { now } from "../space.js";
import { requests } from "./latency.js";

const POD_MS = 200;
const [WIDTH, LINKS] = [16, 5];
/** As ratios to plain Jobs. */
const FLOOD_TARGETS: Record<string, number> = { errand: 1, furiko: 1.2, keptn: 1.8, quarks: 2.5 };

/** `toFinished` is until every run is reported as finished, and `toRest` until the last write that was put off. */
type Lap = Cost & Readonly<Record<"toPod" | "toFinished" | "toRest" | "resident", number>>;

async function lap(bench: Bench, api: Api, program?: string): Promise<Lap> {
  const count = bench.size(500);
  const rig = await bench.rig({ podMs: POD_MS, apis: api === batch ? [] : [api], program });
  await (api === batch ? rig.settle() : rig.serve(api));
  // The other APIs' requests are timed in `delays`.
  const { toPod } = api === batch || api === native ? await requests(rig, api, 20) : { toPod: 0 };
  const space = await rig.space(api);
  const finished = await space.tally(api.runs, api.isFinished);
  await rig.settle();
  const [spent, began] = [await rig.meter(count), now()];
  const [, ended] = await Promise.all([each(count, (n) => api.start(space, `run-${n}`), WIDTH), finished.reach(count)]);
  const times = { toPod, toFinished: (ended - began) / SECOND, toRest: ((await rig.settle()) - began) / SECOND };
  const figures = { ...times, ...(await spent()), resident: api === batch ? 0 : rig.residentMb() };
  await bench.clear();
  return figures;
}

export const race: Case = {
  name: "race",
  async run(bench) {
    const { apis, baseline, report } = bench;
    const sides = [batch, ...apis].map((api) => () => lap(bench, api));
    const [jobs, ...laps] = await bench.rounds(...sides, ...(baseline ? [() => lap(bench, native, baseline)] : []));
    const of = (some: Lap[], field: keyof Lap): number[] => some.map((one) => one[field]);
    const against = (some: Lap[], field: keyof Lap, ratio: number, name = "Jobs", others = jobs) => ({
      samples: of(some, field),
      baseline: { name, samples: of(others, field) },
      target: atMostTimes(ratio),
    });
    const runs = `${bench.size(500)} runs`;
    report(costRow("For each Job", jobs));
    for (const [index, api] of apis.entries()) {
      const [ours, ratio] = [laps[index], FLOOD_TARGETS[api.name]];
      if (api === native) {
        report({ what: "Request to pod created, median", unit: "ms", ...against(ours, "toPod", 1.8) });
        const earlier = baseline ? against(ours, "operatorMs", 0.6, "the earlier build", laps[apis.length]) : {};
        report({ what: "Operator CPU for a run", unit: "ms", samples: of(ours, "operatorMs"), ...earlier });
        report({
          what: `Resident memory after ${runs}`,
          unit: "MB",
          samples: of(ours, "resident"),
          target: atMost(130),
        });
        report({ what: `${runs}, until all are finished`, unit: "s", ...against(ours, "toFinished", ratio) });
      }
      const subject = api === native ? runs : `${runs} of \`${api.name}\``;
      report({ what: `${subject}, until all writes are done`, unit: "s", ...against(ours, "toRest", ratio) });
      report(costRow("For each of those runs", ours));
    }
  },
};

/** From the request to the end of the last run, less the time that the pods took. */
async function chain(rig: Rig, specs: readonly object[]): Promise<number> {
  const space = await rig.space();
  const created = await space.podsCreated();
  const ended = await space.tally(pods, ({ status }) => status.phase === "Succeeded");
  const [seen, finished] = [await space.tally(errands, isSeen), await space.tally(errandRuns, isFinished)];
  for (const [n, spec] of specs.entries()) await space.create(errands, errand(`link-${n}`, spec));
  await seen.reach(specs.length);
  const all = await inTurn(3, async (n) => {
    await rig.settle();
    const asked = now();
    await space.create(errandRuns, runOf("link-0", `run-${n}`));
    const [end] = await Promise.all([finished.reach((n + 1) * specs.length), ended.reach((n + 1) * LINKS)]);
    const sum = (times: readonly number[]): number => times.slice(-LINKS).reduce((total, at) => total + at - asked, 0);
    return end - asked - (sum(ended.times) - sum(created.times));
  });
  return median(all);
}

export const chains: Case = {
  name: "chains",
  async run(bench) {
    const rig = await bench.rig({ podMs: POD_MS });
    await rig.serve();
    const links = [...Array(LINKS).keys()];
    const after = (n: number) => ({ template, triggers: n > 0 ? { after: [{ errand: `link-${n - 1}` }] } : {} });
    const [jobs, ofErrands, ofSteps] = await bench.rounds(
      async () => (await requests(rig, batch, 20)).toPod,
      () => chain(rig, links.map(after)),
      () => chain(rig, [{ steps: links.map((n) => ({ name: `step-${n}`, template })) }]),
    );
    const baseline = { name: "Jobs' request to pod", samples: jobs };
    for (const [kind, samples, ratio] of [["errands", ofErrands, 22] as const, ["steps", ofSteps, 15] as const]) {
      const what = `A chain of ${LINKS} ${kind}, less its pods' own time`;
      bench.report({ what, unit: "ms", samples, baseline, target: atMostTimes(ratio) });
    }
  },
};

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
import { bareWrites, requests } from "./latency.js";

const POD_MS = 200;
const [WIDTH, LINKS] = [16, 5];
/** As ratios to plain Jobs. */
const TARGETS: Record<string, { toPod?: number; flood: number }> = {
  errand: { toPod: 1.5, flood: 0.9 },
  furiko: { toPod: 2.2, flood: 1 },
  keptn: { toPod: 2, flood: 1.6 },
  quarks: { flood: 2 },
};

type Lap = Cost & Readonly<Record<"toPod" | "bare" | "seconds" | "resident" | "errandChain" | "stepChain", number>>;

/** Until the last write that was put off has been made. */
async function flood(rig: Rig, api: Api, count: number): Promise<Cost & { seconds: number }> {
  const space = await rig.space(api);
  const finished = await space.tally(api.runs, api.isFinished);
  await rig.settle();
  const [spent, began] = [await rig.meter(count), now()];
  await Promise.all([each(count, (n) => api.start(space, `run-${n}`), WIDTH), finished.reach(count)]);
  return { seconds: ((await rig.settle()) - began) / SECOND, ...(await spent()) };
}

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

async function lap(bench: Bench, api: Api): Promise<Lap> {
  const rig = await bench.rig({ podMs: POD_MS, apis: api === batch ? [] : [api] });
  await (api === batch ? rig.settle() : rig.serve(api));
  const { toPod } = await requests(rig, api, 20);
  const bare = api === batch ? (await bareWrites(rig, 20)).toPod : 0;
  const figures = {
    ...(await flood(rig, api, bench.size(500))),
    toPod,
    bare,
    resident: 0,
    errandChain: 0,
    stepChain: 0,
  };
  if (api === native) {
    const links = [...Array(LINKS).keys()];
    const after = (n: number) => ({ template, triggers: n > 0 ? { after: [{ errand: `link-${n - 1}` }] } : {} });
    figures.resident = rig.residentMb();
    figures.errandChain = await chain(rig, links.map(after));
    figures.stepChain = await chain(rig, [{ steps: links.map((n) => ({ name: `step-${n}`, template })) }]);
  }
  await bench.clear();
  return figures;
}

export const race: Case = {
  name: "race",
  share: 330,
  async run(bench) {
    const [jobs, ...sides] = await bench.rounds(...[batch, ...bench.apis].map((api) => () => lap(bench, api)));
    const of = (laps: Lap[], field: keyof Lap): number[] => laps.map((one) => one[field]);
    const toPod = { name: "Jobs' request to pod", samples: of(jobs, "toPod") };
    bench.report({
      what: "Three bare writes, until the pod exists, median",
      unit: "ms",
      samples: of(jobs, "bare"),
      baseline: toPod,
    });
    bench.report(costRow(`For each of ${bench.size(500)} Jobs`, jobs));
    for (const [index, { name }] of bench.apis.entries()) {
      const [laps, targets] = [sides[index], TARGETS[name]];
      bench.report({
        what: `\`${name}\`, fresh: request to pod created, median`,
        unit: "ms",
        samples: of(laps, "toPod"),
        baseline: toPod,
        target: targets.toPod ? atMostTimes(targets.toPod) : undefined,
      });
      bench.report({
        what: `\`${name}\`, fresh: ${bench.size(500)} runs, until all writes are done`,
        unit: "s",
        samples: of(laps, "seconds"),
        baseline: { name: "Jobs", samples: of(jobs, "seconds") },
        target: atMostTimes(targets.flood),
      });
      bench.report(costRow("For each of those runs", laps));
      if (name !== native.name) continue;
      const memory = { what: "Resident memory after those runs", unit: "MB", samples: of(laps, "resident") };
      bench.report({ ...memory, target: atMost(100) });
      for (const [links, field, ratio] of [
        ["errands", "errandChain", 22] as const,
        ["steps", "stepChain", 15] as const,
      ]) {
        const what = `A chain of ${LINKS} ${links}, less its pods' own time`;
        bench.report({ what, unit: "ms", samples: of(laps, field), baseline: toPod, target: atMostTimes(ratio) });
      }
    }
  },
};

/** How soon that which waits is let go: a pod behind a scheduling gate, and a run under a policy's limit. */
import { errandPolicies, errandRuns, errands } from "../../src/api/errand/resources.js";
import { pods } from "../../src/kube/objects.js";
import { errand, isFinished } from "../../test/support/manifests.js";
import { isSeen, runOf, template } from "../apis.js";
import { type Bench, type Case, each, inTurn, median } from "../case.js";
import { atMostTimes, under } from "../report.js";
import { type Rig, UNRELATED_LABEL } from "../rig.js";
import type { Tally } from "../space.js";

const LIMIT = 10;
/** Long enough that the limit sets the pace, and not the machine. */
const POD_MS = 1000;

async function release(rig: Rig, count: number): Promise<number> {
  const space = await rig.space();
  const finished = await space.tally(errandRuns, isFinished);
  const freed = await space.tally(
    pods,
    ({ metadata, spec }) => metadata.labels?.[UNRELATED_LABEL] && !spec.schedulingGates,
  );
  const all = await inTurn(count, async (n) => {
    const spec = { ...template.spec, schedulingGates: [{ name: `migrate-${n}.errand.dev/v1` }] };
    await space.create(pods, { metadata: { name: `app-${n}`, labels: { [UNRELATED_LABEL]: "true" } }, spec });
    await space.create(errands, errand(`migrate-${n}`, { template, triggers: { once: { key: "v1" } } }));
    return (await freed.reach(n + 1)) - (await finished.reach(n + 1));
  });
  return median(all);
}

export const gates: Case = {
  name: "gates",
  async run(bench) {
    const rig = await bench.rig({ podMs: 50 });
    await rig.serve();
    const [samples] = await bench.rounds(() => release(rig, bench.size(21)));
    bench.report({
      what: "A run's success to its gated pod's release, median",
      unit: "ms",
      samples,
      target: under(50),
    });
  },
};

/** Queues one run of each errand behind a freeze, lifts that, and watches them pass the limit. */
async function drain(bench: Bench, count: number): Promise<{ gapMs: number; cpuMs: number }> {
  const rig = await bench.rig({ podMs: POD_MS });
  await rig.serve();
  const { apiVersion, kind } = errandPolicies;
  const metadata = { namespace: "", name: "all" };
  const freezes = [{ name: "hold", from: "2020-01-01T00:00:00Z", until: "2999-01-01T00:00:00Z" }];
  await rig.client.create(errandPolicies, { apiVersion, kind, metadata, spec: { limit: LIMIT, freezes } });
  await rig.settle();
  const perSpace = 10;
  const spaces = await inTurn(Math.ceil(count / perSpace), async () => {
    const space = await rig.space();
    const seen = await space.tally(errands, isSeen);
    await each(perSpace, (n) => space.create(errands, errand(`backup-${n}`, { template })));
    await seen.reach(perSpace);
    const ended = await space.tally(pods, ({ status }) => status.phase === "Succeeded");
    return { space, ended, created: await space.podsCreated() };
  });
  await rig.settle();
  const cpu = rig.cpuMs();
  for (const { space } of spaces)
    await each(perSpace, (n) => space.create(errandRuns, runOf(`backup-${n}`, `run-${n}`)));
  await rig.settle();
  await rig.client.patch(errandPolicies, metadata, { spec: { freezes: null } });
  for (const { ended } of spaces) await ended.reach(perSpace);
  await rig.settle();
  const merged = (tallies: Tally[]): number[] => tallies.flatMap(({ times }) => times).sort((a, b) => a - b);
  const [starts, ends] = [merged(spaces.map(({ created }) => created)), merged(spaces.map(({ ended }) => ended))];
  const figures = {
    gapMs: median(starts.slice(LIMIT).map((at, n) => at - ends[n])),
    cpuMs: (rig.cpuMs() - cpu) / starts.length,
  };
  await bench.clear();
  return figures;
}

export const policy: Case = {
  name: "policy",
  async run(bench) {
    const [many, few] = [1000, 100].map((full) => Math.max(bench.size(full), 2 * LIMIT));
    const [large, small] = await bench.rounds(...[many, few].map((count) => () => drain(bench, count)));
    const what = `${many} errands under one limit of ${LIMIT}`;
    bench.report({
      what: `${what}: a pod's end to the next run's pod, median`,
      unit: "ms",
      samples: large.map(({ gapMs }) => gapMs),
      target: under(50),
    });
    bench.report({
      what: `${what}: operator CPU for a run`,
      unit: "ms",
      samples: large.map(({ cpuMs }) => cpuMs),
      baseline: { name: `with ${few}`, samples: small.map(({ cpuMs }) => cpuMs) },
      target: atMostTimes(1.5),
    });
  },
};

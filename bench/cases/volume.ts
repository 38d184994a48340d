import { BASELINE_ANNOTATION, errandRuns, errands } from "../../src/api/errand/resources.js";
import { secrets } from "../../src/kube/objects.js";
import { SECOND } from "../../src/model/time.js";
import { errand, isFinished, secret } from "../../test/support/manifests.js";
import { type Api, batch, isSeen, reading, threeWrites } from "../apis.js";
import { type Case, each, inTurn } from "../case.js";
import { atLeastTimes, atMost, atMostTimes, costRow } from "../report.js";
import type { Cost, Rig } from "../rig.js";
import { now } from "../space.js";

/** From a change until all its pods exist. */
interface Start extends Cost {
  readonly seconds: number;
}

interface Wave extends Start {
  readonly fetches: number;
}

async function timeStart(rig: Rig, count: number, untilCreated: () => Promise<number>): Promise<Start> {
  const [spent, began] = [await rig.meter(count), now()];
  return { seconds: ((await untilCreated()) - began) / SECOND, ...(await spent()) };
}

/** Makes errands that read one Secret, and gives a function that changes it. */
async function readers(rig: Rig, count: number): Promise<() => Promise<Wave>> {
  const space = await rig.space();
  const [created, finished] = [await space.podsCreated(), await space.tally(errandRuns, isFinished)];
  const seen = await space.tally(errands, isSeen);
  await space.create(secrets, secret("input", { value: "first" }));
  const spec = { template: reading("input"), triggers: { onChange: { debounce: "0s" } } };
  await each(count, (n) =>
    space.create(errands, errand(`reader-${n}`, spec, { annotations: { [BASELINE_ANNOTATION]: "true" } })),
  );
  await seen.reach(count);
  await rig.settle();
  let runs = 0;
  return async () => {
    runs += count;
    const [requests, start] = await Promise.all([
      rig.requestsDuring(() => finished.reach(runs).then(() => rig.settle())),
      timeStart(rig, count, async () => {
        await space.patch(secrets, "input", { stringData: { value: `${runs}` } });
        return created.reach(runs);
      }),
    ]);
    return {
      ...start,
      fetches: requests.filter(({ resource }) => resource === "secrets").length,
    };
  };
}

async function bareWave(rig: Rig, count: number): Promise<Wave> {
  const space = await rig.space();
  const created = await space.podsCreated();
  const start = await timeStart(rig, count, () =>
    each(count, (n) => threeWrites(space, `run-${n}`)).then(() => created.reach(count)),
  );
  await rig.settle();
  return { ...start, fetches: 0 };
}

export const fanout: Case = {
  name: "fanout",
  async run(bench) {
    const many = bench.size(1000);
    const rig = await bench.rig({ audit: true });
    await rig.serve();
    const bare = await bench.rig({ audit: true });
    const [large, floor] = await bench.rounds(await readers(rig, many), () => bareWave(bare, many));
    const what = `A Secret that ${many} errands read changes`;
    const of = (waves: Wave[], field: keyof Wave): number[] => waves.map((wave) => wave[field]);
    bench.report({
      what: `${what}: until all pods exist`,
      unit: "s",
      samples: of(large, "seconds"),
      baseline: { name: "three bare writes each", samples: of(floor, "seconds") },
      target: atMostTimes(1.5),
      also: [{ unit: "fetch", value: Math.max(...of(large, "fetches")), target: atMost(1) }],
    });
    bench.report(costRow("Until then, for each errand", large));
    bench.report(costRow("Until then, for each of the bare client's pods", floor));
  },
};

interface Flood {
  readonly rate: number;
  /** Until the events and finalizers that follow the last run are dealt with too. */
  readonly secondsToRest: number;
  readonly worstWait: number;
}

/** Asks for `count` runs at once. As a quarter, a half and three quarters have started, it asks for one elsewhere. */
export async function flood(rig: Rig, api: Api, count: number): Promise<Flood> {
  const [space, other] = [await rig.space(api), await rig.space(api)];
  const [created, served] = [await space.podsCreated(), await other.podsCreated()];
  const finished = await space.tally(api.runs, api.isFinished);
  await rig.settle();
  const began = now();
  const [, waits, ended] = await Promise.all([
    each(count, (n) => api.start(space, `run-${n}`)),
    inTurn(3, async (n) => {
      await created.reach(Math.ceil((count * (n + 1)) / 4));
      const asked = now();
      await api.start(other, `run-${n}`);
      return (await served.reach(n + 1)) - asked;
    }),
    finished.reach(count),
  ]);
  const secondsToRest = ((await rig.settle()) - began) / SECOND;
  return { rate: (count * SECOND) / (ended - began), secondsToRest, worstWait: Math.max(...waits) / SECOND };
}

export const throughput: Case = {
  name: "throughput",
  async run(bench) {
    const count = bench.size(2000);
    const [api] = bench.apis;
    const rig = await bench.rig({ apis: [api] });
    await rig.serve(api);
    const [ours, jobs] = await bench.rounds(...[api, batch].map((side) => () => flood(rig, side, count)));
    bench.report({
      what: `${count} one-pod runs, start to finish`,
      unit: "a second",
      samples: ours.map(({ rate }) => rate),
      baseline: { name: "Jobs, rate limit lifted", samples: jobs.map(({ rate }) => rate) },
      target: atLeastTimes(1),
    });
    bench.report({
      what: "The same, until their events are sent and their finalizers gone",
      unit: "s",
      samples: ours.map(({ secondsToRest }) => secondsToRest),
      baseline: { name: "Jobs", samples: jobs.map(({ secondsToRest }) => secondsToRest) },
      target: atMostTimes(0.9),
    });
    bench.report({
      what: "During that flood, a run in another namespace: until its pod exists, worst of 3",
      unit: "s",
      samples: ours.map(({ worstWait }) => worstWait),
      baseline: { name: "Jobs", samples: jobs.map(({ worstWait }) => worstWait) },
      target: atMost(1),
    });
  },
};

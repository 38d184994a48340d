/** One run at a time, on a cluster that is otherwise at rest. */
import { errandRuns, errands } from "../../src/api/errand/resources.js";
import { pods, secrets } from "../../src/kube/objects.js";
import { errand, isFinished, secret } from "../../test/support/manifests.js";
import { type Api, native, reading, threeWrites } from "../apis.js";
import { type Case, inTurn, median } from "../case.js";
import { atMostTimes, under } from "../report.js";
import type { Rig } from "../rig.js";
import { now } from "../space.js";

/** A pod lasts this long, so that its end is measured apart from its start. */
const POD_MS = 50;
/** Lets a run's bookkeeping end before the next is asked for. */
const GAP_MS = 40;

export interface Delays {
  readonly toPod: number;
  readonly toStatus?: number;
}

export async function requests(rig: Rig, api: Api, count: number): Promise<Delays> {
  const space = await rig.space(api);
  const created = await space.podsCreated();
  const ended = await space.tally(pods, ({ status }) => status.phase === "Succeeded");
  const finished = await space.tally(api.runs, api.isFinished);
  const all = await inTurn(count, async (n) => {
    await rig.pause(GAP_MS);
    const asked = now();
    await api.start(space, `run-${n}`);
    const toPod = (await created.reach(n + 1)) - asked;
    return { toPod, toStatus: (await finished.reach(n + 1)) - (await ended.reach(n + 1)) };
  });
  return { toPod: median(all.map(({ toPod }) => toPod)), toStatus: median(all.map(({ toStatus }) => toStatus)) };
}

export async function bareWrites(rig: Rig, count: number): Promise<Delays> {
  const space = await rig.space();
  const created = await space.podsCreated();
  const all = await inTurn(count, async (n) => {
    await rig.pause(POD_MS + GAP_MS);
    const asked = now();
    await threeWrites(space, `run-${n}`);
    return (await created.reach(n + 1)) - asked;
  });
  return { toPod: median(all) };
}

async function edits(rig: Rig, count: number): Promise<number> {
  const space = await rig.space();
  const [created, finished] = [await space.podsCreated(), await space.tally(errandRuns, isFinished)];
  await space.create(secrets, secret("input", { value: "first" }));
  await space.create(
    errands,
    errand("reader", { template: reading("input"), triggers: { onChange: { debounce: "0s" } } }),
  );
  const all = await inTurn(count, async (n) => {
    await finished.reach(n + 1);
    await rig.pause(GAP_MS);
    const edited = now();
    await space.patch(secrets, "input", { stringData: { value: `${n}` } });
    return (await created.reach(n + 2)) - edited;
  });
  return median(all);
}

const toPod = (samples: Delays[]): number[] => samples.map((each) => each.toPod);
const toStatus = (samples: Delays[]): number[] => samples.flatMap((each) => each.toStatus ?? []);

export const latency: Case = {
  name: "latency",
  async run(bench) {
    const count = bench.size(21);
    const [rig, bare] = await Promise.all([bench.rig({ podMs: POD_MS }), bench.rig({ podMs: POD_MS })]);
    await rig.serve();
    const [ours, floor] = await bench.rounds(
      () => requests(rig, native, count),
      () => bareWrites(bare, count),
    );
    const request = { what: "Request to pod created, median", unit: "ms", samples: toPod(ours) };
    bench.report({ ...request, target: under(50) });
    bench.report({
      ...request,
      baseline: { name: "three bare writes", samples: toPod(floor) },
      target: atMostTimes(2),
    });
    bench.report({ what: "Pod end to run finished, median", unit: "ms", samples: toStatus(ours), target: under(50) });
    const [samples] = await bench.rounds(() => edits(rig, count));
    bench.report({ what: "Input edit to pod created, median", unit: "ms", samples, target: under(50) });
  },
};

export const delays: Case = {
  name: "delays",
  async run(bench) {
    const { apis } = bench;
    const rig = await bench.rig({ podMs: POD_MS, apis });
    await rig.serve(apis[0]);
    const all = await bench.rounds(...apis.map((api) => () => requests(rig, api, bench.size(5))));
    for (const [index, { name }] of apis.entries()) {
      bench.report({ what: `\`${name}\`: trigger to pod created, median`, unit: "ms", samples: toPod(all[index]) });
      bench.report({ what: `\`${name}\`: pod end to status, median`, unit: "ms", samples: toStatus(all[index]) });
    }
  },
};

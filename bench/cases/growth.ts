/** The operator's CPU time for each item, at one size and at a tenth of it. */
import { errandRuns, errands } from "../../src/api/errand/resources.js";
import { secrets } from "../../src/kube/objects.js";
import { errand, isFinished, secret } from "../../test/support/manifests.js";
import { reading, runOf, template } from "../apis.js";
import { type Case, each } from "../case.js";
import { atMostTimes } from "../report.js";
import type { Rig } from "../rig.js";
import type { Space } from "../space.js";

/** Asks for the work, and gives the number of runs that it makes. */
type Load = (space: Space, size: number) => Promise<number>;

/** A missing input holds the runs until all are in the queue. */
const queue: Load = async (space, length) => {
  await space.create(errands, errand("task", { template: reading("input"), concurrency: { maxQueued: length } }));
  const queued = await space.tally(errandRuns, ({ status }) => status.reason !== undefined);
  await each(length, (n) => space.create(errandRuns, runOf("task", `run-${n}`)));
  await queued.reach(length);
  await space.create(secrets, secret("input", { value: "here" }));
  return length;
};

const indexes: Load = async (space, count) => {
  await space.create(errands, errand("task", { template, parallel: { count } }));
  await space.create(errandRuns, runOf("task", "run"));
  return 1;
};

async function cpuForEach(rig: Rig, load: Load, size: number): Promise<number> {
  const space = await rig.space();
  const finished = await space.tally(errandRuns, isFinished);
  const before = rig.cpuMs();
  await finished.reach(await load(space, size));
  await rig.settle();
  return (rig.cpuMs() - before) / size;
}

export const growth: Case = {
  name: "growth",
  async run(bench) {
    const rig = await bench.rig();
    await rig.serve();
    const loads = [
      { load: queue, full: 300, what: "a run, in a queue of" },
      { load: indexes, full: 1000, what: "an index, in a run of" },
    ];
    const sizesOf = (full: number): number[] => [bench.size(full), bench.size(full / 10)];
    const sides = loads.flatMap(({ load, full }) => sizesOf(full).map((size) => () => cpuForEach(rig, load, size)));
    const all = await bench.rounds(...sides);
    for (const { full, what } of loads) {
      const [[many, few], [samples, small]] = [sizesOf(full), all.splice(0, 2)];
      bench.report({
        what: `Operator CPU for ${what} ${many}`,
        unit: "ms",
        samples,
        baseline: { name: `of ${few}`, samples: small },
        target: atMostTimes(1.5),
      });
    }
  },
};

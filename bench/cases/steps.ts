/** One run of steps in a row. */
import { errandRuns, errands } from "../../src/api/errand/resources.js";
import { pods } from "../../src/kube/objects.js";
import { errand, isFinished } from "../../test/support/manifests.js";
import { runOf, template } from "../apis.js";
import { type Case, median } from "../case.js";
import { atMostTimes, under } from "../report.js";
import type { Rig } from "../rig.js";

/** A pod lasts this long, so that its end is measured apart from its start. */
const POD_MS = 50;

interface Figures {
  readonly gapMs: number;
  readonly cpuMs: number;
}

/** Plays `runs` runs of `count` steps each. */
async function chain(rig: Rig, count: number, runs: number): Promise<Figures> {
  const space = await rig.space();
  const created = await space.podsCreated();
  const ended = await space.tally(pods, ({ status }) => status.phase === "Succeeded");
  const finished = await space.tally(errandRuns, isFinished);
  const all = Array.from({ length: count }, (_, n) => ({ name: `step-${n}`, template }));
  await space.create(errands, errand("task", { steps: all, history: { succeeded: runs } }));
  await rig.settle();
  const before = rig.cpuMs();
  for (let run = 0; run < runs; run++) {
    await space.create(errandRuns, runOf("task", `run-${run}`));
    await finished.reach(run + 1);
  }
  await rig.settle();
  const gaps = created.times.flatMap((at, pod) => (pod % count === 0 ? [] : at - ended.times[pod - 1]));
  return { gapMs: median(gaps), cpuMs: (rig.cpuMs() - before) / (count * runs) };
}

export const steps: Case = {
  name: "steps",
  async run(bench) {
    const rig = await bench.rig({ podMs: POD_MS });
    await rig.serve();
    const [many, few] = [100, 10];
    const [long, short] = await bench.rounds(
      () => chain(rig, many, 1),
      () => chain(rig, few, many / few),
    );
    for (const [count, figures] of [[few, short] as const, [many, long] as const]) {
      const what = `One step's end to the next one's pod, of ${count} steps, median`;
      bench.report({ what, unit: "ms", samples: figures.map(({ gapMs }) => gapMs), target: under(25), isDetail: true });
    }
    bench.report({
      what: `Operator CPU for a step, in a run of ${many}`,
      unit: "ms",
      samples: long.map(({ cpuMs }) => cpuMs),
      baseline: { name: `of ${few}`, samples: short.map(({ cpuMs }) => cpuMs) },
      target: atMostTimes(1.2),
    });
  },
};

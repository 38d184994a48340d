/** One run that calls an Errand for each of many indexes. */
import { errandRuns, errands } from "../../src/api/errand/resources.js";
import { pods } from "../../src/kube/objects.js";
import { errand, isFinished } from "../../test/support/manifests.js";
import { runOf, template } from "../apis.js";
import { type Case, median } from "../case.js";
import { atMostTimes, under } from "../report.js";
import type { Rig } from "../rig.js";

const PAIRS = 20;
const callee = errand("callee", { template, concurrency: { policy: "Allow" } });
const call = { name: "callee" };

/** Calls and pods take turns. Gives the median time from the end of a child's pod to its parent's next pod. */
async function gapMs(rig: Rig): Promise<number> {
  const space = await rig.space();
  const created = await space.podsCreated();
  const ended = await space.tally(pods, ({ status }) => status.phase === "Succeeded");
  const finished = await space.tally(errandRuns, isFinished);
  const steps = Array.from({ length: 2 * PAIRS }, (_, n) => ({
    name: `s${n}`,
    ...(n % 2 ? { template } : { errand: call }),
  }));
  await space.create(errands, callee);
  await space.create(errands, errand("task", { steps }));
  await rig.settle();
  await space.create(errandRuns, runOf("task", "run"));
  await finished.reach(PAIRS + 1);
  return median(created.times.flatMap((at, pod) => (pod % 2 ? at - ended.times[pod - 1] : [])));
}

async function cpuMs(rig: Rig, count: number): Promise<number> {
  const space = await rig.space();
  const finished = await space.tally(errandRuns, isFinished);
  await space.create(errands, callee);
  await space.create(
    errands,
    errand("task", { steps: [{ name: "each", parallel: { count, limit: 50 }, errand: call }] }),
  );
  await rig.settle();
  const before = rig.cpuMs();
  await space.create(errandRuns, runOf("task", "run"));
  await finished.reach(count + 1);
  await rig.settle();
  return (rig.cpuMs() - before) / count;
}

export const children: Case = {
  name: "children",
  async run(bench) {
    const rig = await bench.rig({ podMs: 50 });
    await rig.serve();
    const [many, few] = [bench.size(1000), bench.size(100)];
    const [gaps, wide, narrow] = await bench.rounds(
      () => gapMs(rig),
      () => cpuMs(rig, many),
      () => cpuMs(rig, few),
    );
    const what = "The end of a child's pod to its parent's next pod, median";
    bench.report({ what, unit: "ms", samples: gaps, target: under(40), isDetail: true });
    bench.report({
      what: `Operator CPU for a child, in a run of ${many}`,
      unit: "ms",
      samples: wide,
      baseline: { name: `of ${few}`, samples: narrow },
      target: atMostTimes(1.3),
    });
  },
};

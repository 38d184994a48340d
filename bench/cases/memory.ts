import { errands } from "../../src/api/errand/resources.js";
import { pods, secrets } from "../../src/kube/objects.js";
import { errand, secret } from "../../test/support/manifests.js";
import { isSeen, template } from "../apis.js";
import { type Case, each } from "../case.js";
import { atMost, atMostMore } from "../report.js";
import { type Rig, UNRELATED_LABEL } from "../rig.js";
import type { Space } from "../space.js";

/** Errands on a schedule that is months away. */
export async function addIdleErrands(space: Space, count: number): Promise<void> {
  const month = ((new Date().getUTCMonth() + 6) % 12) + 1;
  const spec = { template, triggers: { schedule: { cron: [`H H H ${month} *`] } } };
  await each(count, (n) => space.create(errands, errand(`idle-${n}`, spec)));
}

async function residentAfterStart(rig: Rig): Promise<number> {
  await rig.serve();
  const resident = rig.residentMb();
  await rig.halt();
  return resident;
}

export const footprint: Case = {
  name: "footprint",
  async run(bench) {
    const rig = await bench.rig();
    const space = await rig.space();
    const seen = await space.tally(errands, isSeen);
    await addIdleErrands(space, 10);
    const [samples] = await bench.rounds(() => residentAfterStart(rig));
    await seen.reach(10);
    bench.report({ what: "Resident memory with 10 errands", unit: "MB", samples, target: atMost(130) });
  },
};

export const bystanders: Case = {
  name: "bystanders",
  async run(bench) {
    const [secretCount, podCount] = [bench.size(10_000), bench.size(5000)];
    const rig = await bench.rig();
    const [without] = await bench.rounds(() => residentAfterStart(rig));
    const space = await rig.space();
    const values = { value: "x".repeat(20_000) };
    await each(secretCount, (n) => space.create(secrets, secret(`unrelated-${n}`, values)));
    const labels = { [UNRELATED_LABEL]: "true" };
    await each(podCount, (n) => space.create(pods, { ...template, metadata: { name: `unrelated-${n}`, labels } }));
    const [samples] = await bench.rounds(() => residentAfterStart(rig));
    bench.report({
      what: `Resident memory beside ${secretCount} unrelated 20 kB Secrets and ${podCount} pods`,
      unit: "MB",
      samples,
      baseline: { name: "without them", samples: without },
      target: atMostMore(20),
    });
  },
};

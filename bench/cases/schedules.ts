/** Schedules that fall due at the same second, as Errands and as CronJobs. */
import { errands } from "../../src/api/errand/resources.js";
import type { Resource } from "../../src/kube/objects.js";
import { DAY, formatSeconds, type Instant, SECOND } from "../../src/model/time.js";
import type { Json } from "../../test/support/cluster.js";
import { type Api, batch, jobSpec, native, template } from "../apis.js";
import { type Case, each, percentile } from "../case.js";
import { atMostTimes, costRow } from "../report.js";
import type { Cost, Request, Rig } from "../rig.js";
import { now, type Space } from "../space.js";

const SHIPPED_QPS = 20;

interface Scheduler {
  readonly resource: Resource;
  readonly api: Api;
  /** A spec that is not due, and keeps so many successful runs. */
  spec(history: number): Json;
  /** The patch that makes it due, once. */
  dueAt(due: Instant): Json;
}

const ours: Scheduler = {
  resource: errands,
  api: native,
  spec: (succeeded) => ({ template, history: { succeeded } }),
  dueAt(due) {
    const at = new Date(due);
    const cron = [`${at.getUTCSeconds()} ${at.getUTCMinutes()} ${at.getUTCHours()} * * *`];
    return { spec: { triggers: { schedule: { cron } } } };
  },
};

const cronJob: Scheduler = {
  resource: { apiVersion: "batch/v1", kind: "CronJob", plural: "cronjobs" },
  api: batch,
  spec: (history) => ({ schedule: "@every 24h", successfulJobsHistoryLimit: history, jobTemplate: { spec: jobSpec } }),
  // An interval counts from the last slot, so any second can be chosen and no minute has to be waited out.
  dueAt: (due) => ({ status: { lastScheduleTime: formatSeconds(due - DAY) } }),
};

/** Returns just before they are due, and gives that time. */
async function arm(rig: Rig, space: Space, scheduler: Scheduler, count: number, history: number): Promise<Instant> {
  const { resource } = scheduler;
  const began = now();
  await each(count, (n) => space.create(resource, { metadata: { name: `due-${n}` }, spec: scheduler.spec(history) }));
  await rig.settle();
  // Patching them takes about as long as making them did.
  const due = Math.ceil((now() + (now() - began) * 1.5 + SECOND) / SECOND) * SECOND;
  await each(count, (n) => space.patch(resource, `due-${n}`, scheduler.dueAt(due)));
  await rig.settle();
  if (now() > due) throw new Error("the schedules fell due before the cluster was at rest");
  await rig.pause(due - now() - 100);
  return due;
}

/** The 99th percentile of the seconds until a pod exists. */
async function burst(rig: Rig, scheduler: Scheduler, count: number): Promise<Cost & { p99: number }> {
  const space = await rig.space();
  const created = await space.podsCreated();
  const due = await arm(rig, space, scheduler, count, 3);
  const spent = await rig.meter(count);
  await created.reach(count);
  return { p99: (percentile(created.times, 0.99) - due) / SECOND, ...(await spent()) };
}

async function requestsOf(rig: Rig, scheduler: Scheduler, count: number): Promise<Request[]> {
  const space = await rig.space();
  const finished = await space.tally(scheduler.api.runs, scheduler.api.isFinished);
  await arm(rig, space, scheduler, count, 0);
  const requests = await rig.requestsDuring(async () => {
    await finished.reach(count);
    await rig.settle(2 * SECOND);
  });
  return requests.filter(({ namespace }) => namespace === space.name);
}

export const writes: Case = {
  name: "writes",
  async run(bench) {
    const count = bench.size(10);
    const rig = await bench.rig({ audit: true });
    await rig.serve();
    const [mine, theirs] = await bench.rounds(...[ours, cronJob].map((side) => () => requestsOf(rig, side, count)));
    const perRun = (rounds: Request[][], counts: (request: Request) => boolean): number[] =>
      rounds.map((requests) => requests.filter(counts).length / count);
    const compared = (counts: (request: Request) => boolean) => ({
      unit: "",
      samples: perRun(mine, counts),
      baseline: { name: "CronJob", samples: perRun(theirs, counts) },
    });
    bench.report({
      what: "API writes for a scheduled run, events and cleanup included",
      ...compared(({ isWrite }) => isWrite),
      target: atMostTimes(1),
    });
    bench.report({ what: "API reads for the same", ...compared(({ isWrite }) => !isWrite) });
    for (const [first] of [mine, theirs]) {
      const kinds = first.map(({ verb, resource }) => `${verb} ${resource}`);
      const counts = [...new Set(kinds)].map((kind) => `${kinds.filter((k) => k === kind).length / count} ${kind}`);
      console.error(`for one run: ${counts.join(", ")}`);
    }
  },
};

export const schedules: Case = {
  name: "schedules",
  async run(bench) {
    const count = bench.size(1000);
    // Pods that ended at once would load CronJob's side with writes that the operator puts off.
    const rig = await bench.rig({ podMs: DAY });
    rig.launch();
    const side = (scheduler: Scheduler) => () => rig.settle().then(() => burst(rig, scheduler, count));
    const [mine, theirs] = await bench.rounds(side(ours), side(cronJob));
    bench.report({
      what: `${count} schedules due together, with pods that last: p99 until the pod exists`,
      unit: "s",
      samples: mine.map(({ p99 }) => p99),
      baseline: { name: "CronJob, rate limit lifted", samples: theirs.map(({ p99 }) => p99) },
      target: atMostTimes(0.9),
    });
    bench.report(costRow("Until then, for each errand", mine));
    bench.report(costRow("Until then, for each CronJob", theirs));
  },
};

export const shipped: Case = {
  name: "shipped",
  async run(bench) {
    const count = bench.size(1000);
    const { p99 } = await burst(await bench.rig({ controllerQps: SHIPPED_QPS }), cronJob, count);
    const what = `${count} CronJobs due together, at the shipped rate limit: p99 until the pod exists`;
    bench.report({ what, unit: "s", samples: [p99] });
  },
};

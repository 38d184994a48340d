/** Many errands at rest, and then a restart over them and their history. */
import { ERRAND_LABEL, ERRAND_UID_ANNOTATION, errandRuns, errands } from "../../src/api/errand/resources.js";
import { calendarOf } from "../../src/errand/definition/calendar.js";
import { pathOf } from "../../src/kube/client/wire.js";
import { controlledBy } from "../../src/kube/objects.js";
import { formatTime, SECOND } from "../../src/model/time.js";
import type { Json } from "../../test/support/cluster.js";
import { native } from "../apis.js";
import type { Case } from "../case.js";
import { storeMany } from "../etcd.js";
import { atMost, type Row, under } from "../report.js";
import type { Rig } from "../rig.js";
import { now, type Space } from "../space.js";
import { addIdleErrands } from "./memory.js";

const REST_MS = 5 * SECOND;
const RUNS_EACH = 3;
const OPERATOR_AGENT = /^errand/;

async function rest(rig: Rig): Promise<Record<string, number>> {
  const [began, cpu] = [now(), rig.cpuMs()];
  const requests = await rig.requestsDuring(() => rig.pause(REST_MS), OPERATOR_AGENT);
  return { resident: rig.residentMb(), requests: requests.length, cpu: ((rig.cpuMs() - cpu) * 100) / (now() - began) };
}

/** Copies of an errand as the operator left it. Each has its own name, and so its own slots. */
export async function idleFleet(rig: Rig, count: number): Promise<Space> {
  const space = await rig.space();
  await addIdleErrands(space, 1);
  await rig.serve();
  await rig.halt();
  const model: Json = await rig.client.request({
    method: "GET",
    path: pathOf(errands, { namespace: space.name, name: "idle-0" }),
  });
  await storeMany(rig, errands, count - 1, (n) => {
    const name = `idle-${n + 1}`;
    const calendar = calendarOf(model.spec.triggers.schedule, `${space.name}/${name}`);
    const next = calendar.kind === "ok" ? calendar.value.next(Date.now()) : undefined;
    const status = JSON.stringify(model.status).replaceAll(model.status.nextScheduleTime, formatTime(next ?? 0));
    return { ...model, metadata: { ...model.metadata, name }, status: JSON.parse(status) };
  });
  return space;
}

/** Copies of a run that the operator really made. */
export async function addHistory(rig: Rig, space: Space, runsEach = RUNS_EACH): Promise<void> {
  const [model] = await rig.client.list(errandRuns);
  const owners = await rig.client.list(errands, { namespace: space.name, metadataOnly: true });
  await storeMany(rig, errandRuns, owners.length * runsEach, (n) => {
    const owner = owners[n % owners.length];
    const { name, namespace, uid } = owner.metadata;
    const metadata = {
      ...model.metadata,
      namespace,
      name: `${name}-${n}`,
      labels: { [ERRAND_LABEL]: name },
      annotations: { [ERRAND_UID_ANNOTATION]: uid },
      ownerReferences: [controlledBy(owner)],
    };
    const status = { ...model.status, work: { ...model.status?.work, errandUid: uid } };
    return { ...model, metadata, spec: { ...model.spec, errand: name }, status };
  });
}

async function restart(rig: Rig, fleetSpace: Space): Promise<Record<string, number>> {
  await rig.halt();
  const space = await rig.space(native);
  const created = await space.podsCreated();
  const began = now();
  const requests = await rig.requestsDuring(async () => {
    rig.launch();
    await native.start(space, "new");
    await created.reach(1);
    await rig.settle();
  }, OPERATOR_AGENT);
  return {
    seconds: (created.times[0] - began) / SECOND,
    writes: requests.filter(({ isWrite, namespace }) => isWrite && namespace === fleetSpace.name).length,
    resident: rig.residentMb(),
  };
}

export const fleet: Case = {
  name: "fleet",
  async run(bench) {
    const count = bench.size(10_000);
    const of = (rounds: Record<string, number>[], field: string): number[] => rounds.map((round) => round[field]);
    const rig = await bench.rig({ audit: true });
    const space = await idleFleet(rig, count);
    await rig.serve();
    const [rests] = await bench.rounds(() => rest(rig));
    const quiet = `${count} idle scheduled errands`;
    bench.report({
      what: `${quiet}: resident memory`,
      unit: "MB",
      samples: of(rests, "resident"),
      target: atMost(250),
    });
    bench.report({ what: `${quiet}: CPU`, unit: "% of a core", samples: of(rests, "cpu"), target: under(1) });
    const requests = `${quiet}: requests but watches and the Lease`;
    bench.report({ what: requests, unit: "", samples: of(rests, "requests"), target: atMost(0) });

    await rig.halt();
    await addHistory(rig, space);
    // The operator has yet to record the copies in their errands.
    await rig.serve();
    const [restarts] = await bench.rounds(() => restart(rig, space));
    const what = `Restart over ${count} errands and ${count * RUNS_EACH} finished runs`;
    bench.report({ what: `${what}: writes to them`, unit: "", samples: of(restarts, "writes"), target: atMost(0) });
    const served = `${what}: until a new request has its pod`;
    bench.report({ what: served, unit: "s", samples: of(restarts, "seconds"), target: atMost(15) });
    bench.report({ what: `${what}: resident memory`, unit: "MB", samples: of(restarts, "resident") });
  },
};

export const idle: Case = {
  name: "idle",
  async run(bench) {
    const count = bench.size(100_000);
    const rig = await bench.rig({ audit: true });
    const space = await idleFleet(rig, count);
    const [rounds] = await bench.rounds(async () => ({
      ...(await restart(rig, space)),
      ...(await rest(rig)),
      peak: rig.peakMb(),
    }));
    const report = (what: string, unit: string, field: string, target: Row["target"]): void =>
      bench.report({
        what: `${count} idle scheduled errands: ${what}`,
        unit,
        samples: rounds.map((round) => round[field]),
        target,
      });
    report("from a restart until a new request has its pod", "s", "seconds", atMost(60));
    report("writes to them", "", "writes", atMost(0));
    report("peak resident memory", "MB", "peak", under(1000));
    report("requests at rest, but watches and the Lease", "", "requests", atMost(0));
  },
};

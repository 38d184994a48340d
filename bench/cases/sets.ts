/** An ErrandSet over many namespaces: at rest, when it is edited, and when a namespace is added. */
import { errandSets, errands } from "../../src/api/errand/resources.js";
import { namespaces } from "../../src/kube/objects.js";
import { SECOND } from "../../src/model/time.js";
import { shell } from "../../test/support/manifests.js";
import { type Case, each, inTurn, median, percentile } from "../case.js";
import { atMost } from "../report.js";
import type { Rig } from "../rig.js";
import { now, Space } from "../space.js";

const SET = { namespace: "", name: "backup" };
const TENANT = { role: "tenant" };
const OPERATOR_AGENT = /^errand/;
const REST_MS = 3 * SECOND;
const NEWCOMERS = 20;

function addTenant({ client }: Rig, name: string): Promise<unknown> {
  return client.create(namespaces, { apiVersion: "v1", kind: "Namespace", metadata: { name, labels: TENANT } });
}

async function untilReady(rig: Rig, count: number): Promise<void> {
  for (;;) {
    const { metadata, status } = (await rig.client.get(errandSets, SET)) ?? {};
    if (status?.observedGeneration === metadata?.generation && status?.ready === count) break;
    await rig.pause(200);
  }
  await rig.settle();
}

/** From the reply to its creation. */
async function msUntilMember(rig: Rig, name: string): Promise<number> {
  const space = new Space(name, rig.client, new AbortController().signal);
  const members = await space.tally(errands);
  await addTenant(rig, name);
  const began = now();
  const ms = (await members.reach(1).finally(() => space.close())) - began;
  await rig.pause(100);
  return ms;
}

export const sets: Case = {
  name: "sets",
  async run(bench) {
    const size = bench.size(1000);
    const rig = await bench.rig({ audit: true, controllerQps: 500 });
    await each(size, (n) => addTenant(rig, `tenant-${n}`));
    rig.launch(["--sets", "on"]);
    const template = { spec: { triggers: { schedule: { cron: ["0 2 29 2 *"] } }, template: shell("true") } };
    const { apiVersion, kind } = errandSets;
    await rig.client.create(errandSets, {
      apiVersion,
      kind,
      metadata: { name: SET.name },
      spec: { namespaceSelector: { matchLabels: TENANT }, template },
    });
    await untilReady(rig, size);

    let [count, edits] = [size, 0];
    const [rounds] = await bench.rounds(async () => {
      const atRest = await rig.requestsDuring(() => rig.pause(REST_MS), OPERATOR_AGENT);
      const members = count;
      const requests = await rig.requestsDuring(async () => {
        await rig.client.patch(errandSets, SET, { spec: { template: { spec: { warnAfter: `${++edits}h` } } } });
        await untilReady(rig, members);
      }, OPERATOR_AGENT);
      const delays = await inTurn(NEWCOMERS, () => msUntilMember(rig, `tenant-${count++}`));
      await untilReady(rig, count);
      const writes =
        requests.filter(({ resource, isWrite }) => isWrite && resource === errands.plural).length / members;
      return {
        atRest: atRest.length,
        writes,
        all: requests.length / members,
        p50: median(delays),
        most: percentile(delays, 1),
      };
    });
    const of = (field: keyof (typeof rounds)[number]): number[] => rounds.map((round) => round[field]);
    const what = `A set over ${size} namespaces`;
    bench.report({ what: `${what}: requests at rest`, unit: "", samples: of("atRest"), target: atMost(0) });
    const inAll = { unit: "requests with each member's own status and dry run", value: median(of("all")) };
    bench.report({
      what: `${what}: an edit`,
      unit: "writes a member",
      samples: of("writes"),
      target: atMost(1),
      also: [inAll],
    });
    const slowest = { unit: "ms at most", value: median(of("most")) };
    bench.report({
      what: `${what}: until a new namespace has its member`,
      unit: "ms",
      samples: of("p50"),
      target: atMost(100),
      also: [slowest],
    });
  },
};

/** An Errand runs once for each key. Keys move on, and sometimes back. Pods wait for them behind scheduling gates. */
import { ownerOf } from "../../faults/rig/kinds.js";
import { containerFor, taskTextOf } from "../../faults/rig/tasks.js";
import type { Json } from "../../support/cluster.js";
import { isA, PODS } from "../cluster/resources.js";
import { endingOf } from "../invariants.js";
import type { Workload } from "../tenant.js";
import { ask, ERRANDS, PATIENT, someErrand, someTask } from "./common.js";

const NAME = "seed";
/** Only so many keys are remembered. */
const LOOK_BACK = 5;
const GATE = `${NAME}.errand.dev/v`;
/** It keeps the pod from the node, which runs only tasks. */
const THEIR_GATE = { name: "example.com/theirs" };

function awaitedKey({ spec }: Json): number | undefined {
  const gate = spec.schedulingGates?.find(({ name }: Json) => name.startsWith(GATE));
  return gate && Number(gate.name.slice(GATE.length));
}

export const onceKeys: Workload = (tenant) => {
  const { random } = tenant;
  const succeeded = new Set<number>();
  const policy = { policy: random.pick(["Queue", "Skip"]), limit: 1 };
  let newest = 0;
  let held: Json[] = [];
  const setKey = (key: number): void => {
    tenant.trigger();
    const spec = { triggers: { once: { key: `v${key}` } }, concurrency: policy, ...PATIENT };
    tenant.apply(someErrand(tenant, { ...someTask(tenant, NAME), edit: key }, spec));
  };
  const keyOf = ({ template }: Json): number => JSON.parse(String(taskTextOf(template.spec))).edit;
  const deploy = (): void => {
    const gates = [{ name: GATE + Math.max(1, newest + random.between(-2, 1)) }, THEIR_GATE];
    const spec = {
      schedulingGates: random.chance(0.5) ? gates : gates.toReversed(),
      containers: [containerFor({ name: "app" })],
    };
    tenant.apply({ ...PODS, metadata: { name: `app-${tenant.next()}` }, spec });
  };
  setKey(++newest);
  return {
    actions: {
      nextKey: [6, () => setKey(++newest), 5],
      earlierKey: [2, () => setKey(Math.max(1, newest - random.between(0, LOOK_BACK)))],
      deploy: [2, deploy, 3],
      ask: [1, () => ask(tenant, NAME)],
    },
    observe(change) {
      const { before, after } = change;
      const awaited = before && isA(PODS, after) ? awaitedKey(before) : undefined;
      if (awaited !== undefined && awaitedKey(after) === undefined) {
        if (!succeeded.has(awaited)) tenant.fail("Gates", after, `was released before key v${awaited} had succeeded`);
        if (after.spec.schedulingGates?.length !== 1) tenant.fail("Gates", after, "lost a gate that is not ours");
      }
      if (after?.spec?.errand !== NAME || !after.status.work) return;
      const key = keyOf(after.status.work);
      if (!before.status.work && after.status.cause.type === "Once" && succeeded.has(key)) {
        tenant.fail("P1", after, `started for key v${key} of ${ownerOf(after).name}, which had succeeded`);
      }
      if (endingOf(change) === "Succeeded") succeeded.add(key);
    },
    converged() {
      // A held pod is not at rest: each new leader says once why it waits.
      held = tenant.list(PODS).filter(awaitedKey);
      for (const pod of held) tenant.delete(pod);
      const errand = tenant.get(ERRANDS, NAME);
      const key = keyOf(errand.spec);
      if (!tenant.executions.some(({ task }) => task.name === NAME && task.edit === key)) {
        tenant.fail("P1", errand, `never ran for key v${key}`);
      }
    },
    verify() {
      for (const pod of held) {
        const key = awaitedKey(pod) ?? 0;
        if (succeeded.has(key) && key >= newest - LOOK_BACK)
          tenant.fail("Gates", pod, `is still held, though key v${key} has succeeded`);
      }
      const errand = tenant.get(ERRANDS, NAME);
      const isReady = errand.status.conditions.some(({ type, status }: Json) => type === "Ready" && status === "True");
      if (isReady !== succeeded.has(keyOf(errand.spec)))
        tenant.fail("P6", errand, `is wrongly ${isReady ? "" : "not "}Ready`);
    },
  };
};

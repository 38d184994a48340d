/** An Errand runs once for each key. Keys move on, and sometimes back. */
import { ownerOf } from "../../faults/rig/kinds.js";
import { taskTextOf } from "../../faults/rig/tasks.js";
import type { Json } from "../../support/cluster.js";
import { endingOf } from "../invariants.js";
import type { Workload } from "../tenant.js";
import { ask, ERRANDS, PATIENT, someErrand, someTask } from "./common.js";

const NAME = "seed";
/** Only so many keys are remembered. */
const LOOK_BACK = 5;

export const onceKeys: Workload = (tenant) => {
  const { random } = tenant;
  const succeeded = new Set<number>();
  const policy = { policy: random.pick(["Queue", "Skip"]), limit: 1 };
  let newest = 0;
  const setKey = (key: number): void => {
    tenant.trigger();
    const spec = { triggers: { once: { key: `v${key}` } }, concurrency: policy, ...PATIENT };
    tenant.apply(someErrand(tenant, { ...someTask(tenant, NAME), edit: key }, spec));
  };
  const keyOf = ({ template }: Json): number => JSON.parse(String(taskTextOf(template.spec))).edit;
  setKey(++newest);
  return {
    actions: {
      nextKey: [6, () => setKey(++newest), 5],
      earlierKey: [2, () => setKey(Math.max(1, newest - random.between(0, LOOK_BACK)))],
      ask: [1, () => ask(tenant, NAME)],
    },
    observe(change) {
      const { before, after } = change;
      if (after?.spec?.errand !== NAME || !after.status.work) return;
      const key = keyOf(after.status.work);
      if (!before.status.work && after.status.cause.type === "Once" && succeeded.has(key)) {
        tenant.fail("P1", after, `started for key v${key} of ${ownerOf(after).name}, which had succeeded`);
      }
      if (endingOf(change) === "Succeeded") succeeded.add(key);
    },
    converged() {
      const errand = tenant.get(ERRANDS, NAME);
      const key = keyOf(errand.spec);
      if (!tenant.executions.some(({ task }) => task.name === NAME && task.edit === key)) {
        tenant.fail("P1", errand, `never ran for key v${key}`);
      }
    },
    verify() {
      const errand = tenant.get(ERRANDS, NAME);
      const isReady = errand.status.conditions.some(({ type, status }: Json) => type === "Ready" && status === "True");
      if (isReady !== succeeded.has(keyOf(errand.spec)))
        tenant.fail("P6", errand, `is wrongly ${isReady ? "" : "not "}Ready`);
    },
  };
};

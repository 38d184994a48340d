/** An Errand follows its template and an input. */
import { triggerOf } from "../invariants.js";
import type { Workload } from "../tenant.js";
import { ERRANDS, expectServed, Input, PATIENT, someErrand, someTask } from "./common.js";

const NAME = "migrate";

export const changes: Workload = (tenant) => {
  const { random } = tenant;
  const input = new Input(tenant, "schema");
  const onChange = { debounce: random.pick(["0s", "1s", "3s"]) };
  let [changed, made] = [0, 0];
  const count = (): void => {
    changed++;
    tenant.trigger();
  };
  const edit = (): void => {
    count();
    const triggers = { onChange, suspend: tenant.get(ERRANDS, NAME)?.spec.triggers.suspend };
    tenant.apply(someErrand(tenant, someTask(tenant, NAME), { inputs: [input.source], triggers, ...PATIENT }));
  };
  const suspend = (suspend: boolean): void =>
    tenant.patch(tenant.get(ERRANDS, NAME), { spec: { triggers: { suspend } } });
  edit();
  return {
    actions: {
      changeInput: [10, () => [count(), input.change()], 40],
      edit: [4, edit, 5],
      labelInput: [1, () => tenant.patch(input.object, { metadata: { labels: { seen: `at-${tenant.next()}` } } })],
      suspendOrResume: [1, () => suspend(random.chance(0.4))],
    },
    leave: () => suspend(false),
    observe(change) {
      if (change.object.spec?.errand === NAME && triggerOf(change) && ++made > changed) {
        tenant.fail("P1", change.object, `is run ${made} for ${changed} changes`);
      }
    },
    converged: () => expectServed(tenant, NAME, input.value),
  };
};

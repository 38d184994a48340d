/** One QuarksJob is started by `now`, and another by `once` and then by its input. */
import { ownerOf } from "../../faults/rig/kinds.js";
import { quarksJob } from "../../faults/rig/manifests.js";
import type { Json } from "../../support/cluster.js";
import { isA, JOBS } from "../cluster/resources.js";
import type { Workload } from "../tenant.js";
import { Input, someTask } from "./common.js";

const QUARKS_JOBS = { apiVersion: "quarks.cloudfoundry.org/v1alpha1", kind: "QuarksJob" };
const [MANUAL, AUTO] = ["smoke", "render"];

export const quarksJobs: Workload = (tenant) => {
  const { random } = tenant;
  const input = new Input(tenant, "values");
  const apply = (name: string, strategy: string, spec: Json): void => {
    const task = { ...someTask(tenant, name), exclusive: name, writes: spec.output && "task/out.json", signs: true };
    const manifest = quarksJob(task, strategy, spec);
    manifest.spec.template.spec.backoffLimit = random.between(0, 1);
    tenant.apply(manifest);
  };
  const output = { outputMap: { task: { "out.json": { name: "smoke-result", versioned: random.chance(0.3) } } } };
  apply(MANUAL, "manual", random.chance(0.5) ? { output } : {});
  apply(AUTO, "once", { inputs: [input.source], updateOnConfigChange: true });
  const triggers = { [MANUAL]: 0, [AUTO]: 1 };
  const made = { [MANUAL]: 0, [AUTO]: 0 };
  let owed = false;
  const count = (name: string): void => {
    triggers[name]++;
    tenant.trigger();
  };
  const request = (): void => {
    const object = tenant.get(QUARKS_JOBS, MANUAL);
    if (object.spec.trigger.strategy === "now") return;
    count(MANUAL);
    owed = true;
    tenant.patch(object, { spec: { trigger: { strategy: "now" } } });
  };
  return {
    actions: {
      changeInput: [3, () => [count(AUTO), input.change()], 40],
      request: [3, request],
    },
    observe({ before, object, origin }) {
      if (before || !isA(JOBS, object) || !isA(QUARKS_JOBS, ownerOf(object))) return;
      const { name } = ownerOf(object);
      if (!origin.late && ++made[name] > triggers[name])
        tenant.fail("P1", object, `is Job ${made[name]} for ${triggers[name]} triggers`);
      if (name === AUTO && tenant.get(QUARKS_JOBS, AUTO).spec.trigger.strategy !== "done")
        tenant.fail("P1", object, "was made before its QuarksJob was done");
      if (name === MANUAL) owed = false;
    },
    converged() {
      const [manual, auto] = [tenant.get(QUARKS_JOBS, MANUAL), tenant.get(QUARKS_JOBS, AUTO)];
      if (manual.spec.trigger.strategy !== "manual") tenant.fail("P1", manual, "was not reset to manual");
      if (auto.spec.trigger.strategy !== "done") tenant.fail("P1", auto, "was not set to done");
      if (!tenant.executions.some((each) => each.task.name === AUTO && each.input === input.value)) {
        tenant.fail("P2", auto, `never ran with its last input, ${input.value}`);
      }
    },
    verify() {
      if (owed) tenant.fail("P1", tenant.get(QUARKS_JOBS, MANUAL), "got no Job after its last request");
    },
  };
};

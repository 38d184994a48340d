/** What several workloads do. */
import { outcomeOf } from "../../faults/rig/kinds.js";
import { errandFor, fromConfigMap, fromSecret } from "../../faults/rig/manifests.js";
import { type Task, taskTextOf } from "../../faults/rig/tasks.js";
import type { Json } from "../../support/cluster.js";
import { configMap, secret } from "../../support/manifests.js";
import { CONFIG_MAPS, PODS, SECRETS } from "../cluster/resources.js";
import type { Tenant } from "../tenant.js";

export const ERRANDS = { apiVersion: "errand.dev/v1", kind: "Errand" };
export const RUNS = { apiVersion: "errand.dev/v1", kind: "ErrandRun" };
/** For runs that must get to execute, however far a clock jumps. */
export const PATIENT = { timeouts: { pending: "24h" } };

/** A new revision of the task. */
export function someTask(tenant: Tenant, name: string): Task {
  const { random } = tenant;
  return {
    name,
    edit: tenant.next(),
    takesMs: random.pick([50, 1000, 4000]),
    failureRate: random.pick([0, 0, 0.2, 0.6]),
  };
}

/** An Errand whose policies are drawn anew. Its task states its lock and limit, which the checker holds it to. */
export function someErrand(tenant: Tenant, task: Task, { concurrency, ...spec }: Json = {}): Json {
  const { random } = tenant;
  const { policy = random.pick(["Queue", "Queue", "Skip", "Replace", "Allow"]), limit = random.pick([1, 1, 2]) } =
    concurrency ?? {};
  const lock = spec.parallel ? undefined : random.pick([undefined, undefined, "db", "db", "cache"]);
  const kept = random.pick([0, 1, 3]);
  return errandFor(
    { ...task, exclusive: lock, limit: policy === "Allow" ? undefined : limit },
    {
      concurrency: { policy, limit, maxQueued: random.pick([2, 20]), locks: lock && [lock] },
      history: { succeeded: kept, failed: kept, skipped: kept },
      retry: spec.asJob ? undefined : { maxAttempts: random.pick([1, 1, 3]), delay: random.pick(["0s", "1s"]) },
      notify: random.chance(0.1) ? [{ channel: "chat", events: ["Succeeded", "Failed", "Missed"] }] : undefined,
      ...spec,
    },
  );
}

export function ask(tenant: Tenant, errand: string, spec: Json = {}): void {
  tenant.trigger();
  tenant.apply({ ...RUNS, metadata: { name: `${errand}-asked-${tenant.next()}` }, spec: { errand, ...spec } });
}

export function someRun(tenant: Tenant, errand: string): Json {
  return tenant.random.pick(tenant.list(RUNS).filter((run) => run.spec.errand === errand));
}

export function deleteSomePod(tenant: Tenant, task: string): void {
  const isOfTask = (pod: Json): boolean => JSON.parse(String(taskTextOf(pod.spec))).name === task;
  tenant.delete(tenant.random.pick(tenant.list(PODS).filter((pod) => !outcomeOf(pod) && isOfTask(pod))));
}

export function deleteSomehow(tenant: Tenant, object: Json): void {
  tenant.delete(object, { propagation: tenant.random.pick(["Background", "Background", "Foreground"]) });
}

/** A Secret or ConfigMap whose value never repeats, since a change that is undone need not be noticed. */
export class Input {
  readonly source: Json;
  private readonly isSecret: boolean;

  constructor(
    private readonly tenant: Tenant,
    private readonly name: string,
  ) {
    this.isSecret = tenant.random.chance(0.5);
    this.source = (this.isSecret ? fromSecret : fromConfigMap)(name);
    this.change();
  }

  get object(): Json {
    return this.tenant.get(this.isSecret ? SECRETS : CONFIG_MAPS, this.name);
  }

  get value(): string {
    return this.isSecret ? atob(this.object.data.value) : this.object.data.value;
  }

  change(): void {
    this.tenant.apply((this.isSecret ? secret : configMap)(this.name, { value: String(this.tenant.next()) }));
  }
}

/** P2: the Errand's present template has executed, with this input. */
export function expectServed(tenant: Tenant, name: string, input: string): void {
  const errand = tenant.get(ERRANDS, name);
  const text = taskTextOf(errand.spec.template.spec);
  if (!tenant.executions.some((each) => each.input === input && taskTextOf(each.pod.spec) === text)) {
    tenant.fail("P2", errand, `never ran its last template with its last input, ${input}`);
  }
}

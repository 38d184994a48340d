/** Errands that are drawn from the whole native API, so that features meet. The model says what must happen. */
import { DrawnErrand } from "../generator/errands.js";
import { pairsIn } from "../generator/features.js";
import { type Draft, isHandler } from "../generator/steps.js";
import { Users } from "../generator/users.js";
import { hasSucceeded } from "../model/ledger.js";
import { Model } from "../model/model.js";
import { SECOND, timestamp } from "../scheduler.js";
import type { Tenant, Workload } from "../tenant.js";
import { deleteSomehow, deleteSomePod } from "./common.js";

const NAMES = ["alpha", "beta", "gamma"];
const BEST_OF = 100;

/** Nothing before it is likely to keep it from running. */
function isReached(draft: Draft): boolean {
  const isObstacle = ({ fields, task, call }: Draft): unknown =>
    call || task.hangs || (task.failureRate && !fields.allowFailure);
  return (
    !draft.ancestors.some(isObstacle) &&
    ![draft, ...draft.ancestors].some(({ fields }) => fields.if || fields.when === "Failure")
  );
}

/** What is seldom drawn, or seldom has an effect. */
const RARE: ((draft: Draft, errand: DrawnErrand) => unknown)[] = [
  ({ form }) => form === "restart",
  (draft) => draft.form === "pause" && isReached(draft),
  (draft) => draft.form === "call" && isReached(draft),
  (draft, { spec }) => draft.form === "call" && isReached(draft) && !isHandler(draft) && !spec.timeouts.run,
  ({ form, fields }) => form !== "pause" && fields.approval,
  ({ fields }) => fields.parallel?.matrix,
  ({ fields, task }) => fields.allowFailure && task.does && task.failureRate,
  ({ form, task }, { spec }) => form === "pod" && spec.retry?.outOfMemory && task.exitCode === 137 && task.failureRate,
  ({ form, tag }) => form === "pod" && tag,
  (_, { hasSecret }) => hasSecret,
  (_, { slots }) => slots.length > 0,
];

/** How many different fields and forms of work it has. The rare ones count for more. */
function richnessOf(errand: DrawnErrand): number {
  const { spec, drafts } = errand;
  const text = JSON.stringify([
    spec,
    drafts.map(({ form, runtime, fields }) => ({ [form]: true, runtime, ...fields })),
  ]);
  const rare = RARE.filter((has) => drafts.some((draft) => has(draft, errand)));
  return new Set(text.match(/"\w+":/g)).size + 5 * rare.length;
}

/** Each calls the one before it, and the first and the last share a lock, so that runs can wait for each other. */
function nestingOf({ name, spec, drafts, callee }: DrawnErrand): number {
  const calls = drafts.some((draft) => draft.call?.name === NAMES[NAMES.indexOf(name) - 1] && isReached(draft));
  const { locks, limit, policy } = spec.concurrency;
  const wanted = [calls, calls, Boolean(locks) === (name !== "beta"), limit === 1 && policy === "Queue"];
  return [...wanted, !callee.needsApproval, !spec.timeouts.run].filter(Boolean).length;
}

function somePolicy(tenant: Tenant, matchLabels: object): object {
  const { random } = tenant;
  const freezes = [0, 60].map((offset) => {
    const from = (Math.ceil(tenant.now / SECOND) + offset + random.between(5, 40)) * SECOND;
    const until = from + random.between(5, 20) * SECOND;
    tenant.busyUntil = Math.max(tenant.busyUntil, until);
    return { name: `after-${offset}`, from: timestamp(from), until: timestamp(until) };
  });
  const spec = { selector: { matchLabels }, freezes, limit: random.pick([undefined, 1, 2]) };
  tenant.tell(`has the policy ${JSON.stringify(spec)}`);
  return { apiVersion: "errand.dev/v1", kind: "ErrandPolicy", spec };
}

/** By the kubelet, or by a drain or the scheduler, which announce their deletion in a condition. */
function evictSomePod(tenant: Tenant, { ledger }: Model): void {
  const { random, server } = tenant;
  const pods = [...ledger.runs.values()].flatMap((run) => run.pods);
  const pod = random.pick(pods.filter((it) => it.execution && !it.ended && !it.isDeleted && !it.disruption));
  const object = pod && server.current(pod.object);
  if (!object) return;
  const reason = random.pick([undefined, "EvictionByEvictionAPI", "PreemptionByScheduler"]);
  pod.disruption = reason === "PreemptionByScheduler" ? "Preempted" : "Evicted";
  tenant.tell(`${object.metadata.name} is ${pod.disruption} by ${reason ?? "the kubelet"}`);
  const conditions = [{ type: "DisruptionTarget", status: "True", reason, lastTransitionTime: timestamp(tenant.now) }];
  if (reason) tenant.delete(server.overwrite(object, { status: { ...object.status, conditions } }));
  else pod.execution?.evict("Evicted");
}

export const combined: Workload = (tenant) => {
  const { random } = tenant;
  const labels = { drawn: tenant.namespace };
  const isRich = tenant.setting.stressed.includes("features");
  const nests = tenant.setting.stressed.includes("calls");
  const names = nests ? NAMES : NAMES.slice(0, random.pick(isRich ? [2, 3, 3] : [1, 2, 2, 3]));
  const policy = random.chance(isRich ? 0.8 : 0.5) ? tenant.share(somePolicy(tenant, labels)) : () => undefined;
  const model = new Model(tenant, names, policy);
  tenant.judges.push(model);
  const errands: DrawnErrand[] = [];
  for (const name of names) {
    const length = isRich || nests ? BEST_OF : 1;
    const draws = Array.from({ length }, () => new DrawnErrand(tenant, name, errands, labels));
    const scores = draws.map(nests ? nestingOf : richnessOf);
    errands.push(draws[scores.indexOf(Math.max(...scores))]);
  }
  for (const errand of errands) errand.create();
  // The model says which of their runs may wait for ever.
  for (const { name, spec } of errands) if (spec.triggers.after) tenant.blocked.add(name);

  const users = new Users(tenant, model, errands);
  const mishaps = random.fork();
  const soon = (chance: number, act: () => unknown): void => {
    if (isRich && mishaps.chance(chance)) tenant.setting.scheduler.after(1, act);
  };
  model.onEnd = (run) => {
    for (const pair of pairsIn(run)) tenant.setting.pairs.add(pair);
    // A child can seldom be resumed once other runs have followed it.
    if (run.children.some((child) => child.start && !hasSucceeded(child))) soon(0.4, () => users.resume(run));
    if (run.slot && !run.object.spec.backfill && !hasSucceeded(run)) soon(0.4, () => users.backfill());
  };
  const change = (act: (errand: DrawnErrand) => unknown, trigger?: string) => () => {
    const errand = random.pick(errands.filter(({ spec }) => !trigger || spec.triggers[trigger]));
    // The operator's first look sets where a schedule and its rollouts begin.
    if (!errand || !model.ledger.errands.get(errand.name)?.seen) return undefined;
    if (trigger || errand.spec.triggers.onChange) tenant.trigger();
    return act(errand);
  };
  return {
    pauses: 0.5,
    actions: {
      ask: [5, () => users.ask(), 2],
      resume: [6, () => users.resume(), 2],
      approve: [8, () => users.approve()],
      rerun: [2, () => users.rerun()],
      backfill: [2.5, () => users.backfill()],
      why: [1, () => users.why()],
      forge: [1, () => users.forge()],
      reject: [0.7, () => users.reject()],
      cancel: [1.5, () => users.cancel()],
      edit: [2, change((errand) => errand.edit())],
      changeInput: [1, change((errand) => errand.changeInput())],
      changeKey: [1, change((errand) => errand.changeKey(), "once")],
      rollOut: [1, change((errand) => errand.deploy(errand.name), "afterRollout")],
      suspendOrResume: [0.5, () => users.suspend(random.pick(errands), random.chance(0.4))],
      deleteRun: [0.7, () => deleteSomehow(tenant, users.someRun()?.object)],
      evictPod: [3, () => evictSomePod(tenant, model)],
      deletePod: [0.7, () => deleteSomePod(tenant, random.pick(names))],
    },
    started() {
      // Most tasks are over too soon for an action to find them.
      soon(0.12, () => (mishaps.chance(0.6) ? evictSomePod(tenant, model) : users.cancel()));
    },
    observe({ before, object }) {
      if (!before && object.reason === "AwaitingApproval")
        soon(0.8, () => users.approve([model.ledger.runOf(object.involvedObject.uid)]));
      if (!before && model.ledger.runs.get(object.metadata.name)?.slot && object.metadata.ownerReferences)
        tenant.trigger();
    },
    leave() {
      for (const errand of errands) void users.suspend(errand, false);
    },
  };
};

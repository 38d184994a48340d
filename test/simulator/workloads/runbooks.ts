/** An Errand that needs two approvals, and is edited meanwhile. Requests carry keys, which repeat. */
import { taskTextOf } from "../../faults/rig/tasks.js";
import type { Json } from "../../support/cluster.js";
import { endingOf, isStartOf } from "../invariants.js";
import { SECOND } from "../scheduler.js";
import type { Workload } from "../tenant.js";
import { ask, deleteSomehow, ERRANDS, RUNS, someErrand, someRun, someTask } from "./common.js";

const NAME = "restore";
const PEOPLE = ["first", "second", "third"];
const [APPROVALS, EXPIRY_SECONDS] = [2, 90];

export const runbooks: Workload = (tenant) => {
  const { random } = tenant;
  /** Which task each approver was shown, by the run's UID. */
  const shown = new Map<string, { by: string; task?: string }[]>();
  const startedKeys = new Set<string>();
  const approval = { count: APPROVALS, expiresAfter: `${EXPIRY_SECONDS}s` };
  const edit = (): void => void tenant.apply(someErrand(tenant, someTask(tenant, NAME), { approval }));
  const waiting = (): Json =>
    random.pick(tenant.list(RUNS).filter(({ spec, status }) => spec.errand === NAME && status.phase === "Queued"));
  const approve = (run: Json, by: string): void => {
    const errand = tenant.get(ERRANDS, NAME);
    const { digest, generation } = run?.status.approval ?? {};
    if (!digest || generation !== errand.metadata.generation) return;
    const { uid } = run.metadata;
    shown.set(uid, [...(shown.get(uid) ?? []), { by, task: taskTextOf(errand.spec.template.spec) }]);
    tenant.patch(run, { spec: { approvals: [...(run.spec.approvals ?? []), { by, digest }] } });
  };
  const request = (): void => {
    tenant.busyUntil = Math.max(tenant.busyUntil, tenant.now + EXPIRY_SECONDS * SECOND);
    const key = random.pick([undefined, `alert-${random.between(1, 6)}`]);
    ask(tenant, NAME, { key, requestedBy: random.pick([undefined, "someone", PEOPLE[0]]) });
  };
  edit();
  return {
    actions: {
      ask: [3, request, 2],
      approve: [8, () => approve(waiting(), random.pick(PEOPLE)), 6],
      reject: [0.5, () => tenant.patch(waiting(), { spec: { rejectedBy: PEOPLE[1] } })],
      edit: [1, edit],
      deleteRun: [0.5, () => deleteSomehow(tenant, someRun(tenant, NAME))],
    },
    observe(change) {
      const { after } = change;
      if (after?.spec?.errand === NAME && endingOf(change) && after.status.reason === "Duplicate" && !after.spec.key)
        tenant.fail("Keys", after, "has no key, but was skipped as a duplicate");
      if (!isStartOf(NAME, change)) return;
      const { key, requestedBy } = after.spec;
      const task = taskTextOf(after.status.work.template.spec);
      const valid = shown.get(after.metadata.uid)?.filter((it) => it.task === task && it.by !== requestedBy);
      const count = new Set(valid?.map(({ by }) => by)).size;
      if (count < APPROVALS) tenant.fail("Approvals", after, `started with ${count} approvals of what it runs`);
      if (startedKeys.has(key)) tenant.fail("Keys", after, `is the second to start for ${key}`);
      if (key) startedKeys.add(key);
    },
  };
};

/** An Errand that calls another for each key, waits for approval, and goes on. Both are also run by themselves. */
import { outcomeOf, ownerOf } from "../../faults/rig/kinds.js";
import { errandFor, stepFor } from "../../faults/rig/manifests.js";
import type { Json } from "../../support/cluster.js";
import { errand } from "../../support/manifests.js";
import { isA, PODS } from "../cluster/resources.js";
import { endingOf, isStartOf, variableOf } from "../invariants.js";
import { SECOND } from "../scheduler.js";
import type { Workload } from "../tenant.js";
import { ask, deleteSomehow, deleteSomePod, PATIENT, RUNS, someRun, someTask } from "./common.js";

const [CALLER, CALLEE] = ["caller", "callee"];
const EXPIRY_SECONDS = 30;

export const children: Workload = (tenant) => {
  const { random } = tenant;
  const locks = random.pick([undefined, ["shared"]]);
  const history = { succeeded: 1, failed: 2, skipped: 0 };
  /** As last stored, by UID, even if since deleted. */
  const runs = new Map<string, Json>();
  const started = new Set<string>();
  const editCallee = (): void => {
    const task = { ...someTask(tenant, CALLEE), exclusive: locks?.[0], limit: 2 };
    tenant.apply(errandFor(task, { concurrency: { limit: 2, locks }, history, ...PATIENT }));
  };
  const editCaller = (): void => {
    const approval = { expiresAfter: `${EXPIRY_SECONDS}s` };
    const parallel = { count: random.between(1, 3), failFast: random.chance(0.5) };
    const steps = [
      { name: "call", errand: { name: CALLEE }, parallel },
      random.chance(0.5) ? { name: "gate", approval } : stepFor("gate", someTask(tenant, CALLER), { approval }),
    ];
    const concurrency = { locks, maxQueued: 2, policy: random.pick(["Queue", "Queue", "Replace"]) };
    tenant.apply(errand(CALLER, { steps, concurrency, history, ...PATIENT }));
  };
  const request = (spec: Json = {}): void => {
    tenant.busyUntil = Math.max(tenant.busyUntil, tenant.now + 6 * EXPIRY_SECONDS * SECOND);
    ask(tenant, CALLER, { requestedBy: "asker", ...spec });
  };
  const callers = (test: (run: Json) => unknown): Json =>
    random.pick(tenant.list(RUNS).filter((run) => run.spec.errand === CALLER && test(run)));
  const approve = (): void => {
    const run = callers(({ status }) => !status.finishTime && status.steps?.[1].approval?.digest);
    const entries = run?.spec.approvals ?? [];
    if (!run || entries.length >= 10) return;
    const entry = { by: "approver", digest: run.status.steps[1].approval.digest, step: "gate" };
    const flaw = random.pick([{}, {}, { by: "asker" }, { digest: "other" }, { step: "call" }]);
    tenant.patch(run, { spec: { approvals: [...entries, { ...entry, ...flaw }] } });
  };
  const resume = (): void => {
    const run = callers((each) => ["Failed", "Canceled"].includes(String(outcomeOf(each))));
    if (run) request({ resume: run.metadata.name });
  };
  const isApproved = ({ spec, status }: Json): boolean =>
    spec.approvals?.some(
      ({ by, step, digest }: Json) =>
        by === "approver" && step === "gate" && digest === status.steps[1].approval?.digest,
    );
  const judgeEnd = (run: Json, outcome: string): void => {
    const [call, gate] = run.status.steps ?? [];
    for (const { name, uid, result, resumed } of call?.attempts ?? []) {
      const child = runs.get(uid);
      if (resumed) continue;
      if (result === "Succeeded" && outcomeOf(child) !== "Succeeded")
        tenant.fail("Children", run, `counts ${name} as a success`);
      if (child && tenant.get(RUNS, name) && !outcomeOf(child)) tenant.fail("Children", run, `ended before ${name}`);
    }
    if (outcome === "Succeeded" && !gate.resumed && !isApproved(run))
      tenant.fail("Approvals", run, "succeeded without its step's approval");
  };
  editCallee();
  editCaller();
  const anyRun = (): Json => someRun(tenant, random.pick([CALLER, CALLEE]));
  return {
    actions: {
      ask: [4, () => request(), 2],
      askCallee: [1, () => ask(tenant, CALLEE)],
      approve: [10, approve, 6],
      reject: [
        0.5,
        () =>
          tenant.patch(
            callers(({ spec }) => !spec.rejectedBy),
            { spec: { rejectedBy: "approver" } },
          ),
      ],
      resume: [3, resume],
      edit: [1, () => random.pick([editCaller, editCallee])()],
      cancel: [1, () => tenant.patch(anyRun(), { spec: { cancel: true } })],
      deleteRun: [0.5, () => deleteSomehow(tenant, anyRun())],
      deletePod: [0.5, () => deleteSomePod(tenant, CALLEE)],
    },
    observe(change) {
      const { before, after } = change;
      if (after?.kind === RUNS.kind) runs.set(after.metadata.uid, after);
      if (
        !before &&
        isA(PODS, after) &&
        variableOf(after, "ERRAND_STEP") === "gate" &&
        !isApproved(runs.get(ownerOf(after).uid))
      )
        tenant.fail("Approvals", after, "was made before its step was approved");
      if (isStartOf(CALLEE, change) && after.spec.parent) {
        const { name, uid } = after.metadata;
        const { attempts } = runs.get(after.spec.parent.uid).status.steps[0];
        if (!attempts.some((attempt: Json) => attempt.uid === uid))
          tenant.fail("Children", after, "started unknown to its parent");
        if (started.has(name)) tenant.fail("P1", after, "is the second child to start for its attempt");
        started.add(name);
      }
      const outcome = after?.spec?.errand === CALLER ? endingOf(change) : undefined;
      if (outcome) judgeEnd(after, outcome);
    },
  };
};

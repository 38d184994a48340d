/** Holds what happens to some Errands to the rules in this folder, each at the moment that decides it. */
import { outcomeOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import type { Change } from "../cluster/etcd.js";
import type { Execution } from "../cluster/node.js";
import { MINUTE } from "../scheduler.js";
import type { Judge, Tenant } from "../tenant.js";
import { inputBreaches, refusalBreaches, startBreaches } from "./admission.js";
import { keepingBreaches, survivorBreaches } from "./children.js";
import { Events } from "./events.js";
import { editionFor, hasSucceeded, Ledger, type Run, variablesOf } from "./ledger.js";
import { millisecondsIn, type ToyTask } from "./plan.js";
import { type Lookup, leftoverBreaches, secretBreaches, templateBreaches } from "./pods.js";
import { delayBreaches, orderBreaches, PROMPT_MS, stalenessBreaches } from "./promptness.js";
import { pruningBreaches, takeoverBreaches } from "./resume.js";
import type { Breaches, Facts } from "./rules.js";
import { endingBreaches, statusBreaches } from "./status.js";
import { grantBreaches } from "./step-approvals.js";
import { stepBreaches, stopBreaches } from "./steps.js";
import { summaryBreaches } from "./summary.js";
import { causeBreaches, mayBeHeld, restBreaches } from "./triggers.js";
import { World } from "./world.js";

/** For stopping pods, retry delays and a change of leader. */
const SLACK_MS = 3 * MINUTE;
const NEVER_MS = 24 * 60 * MINUTE;

/** For how long its handlers, and those of its children, may go on after it has been told to end. */
function cleanUpMsOf(run: Run): number {
  const { spec, steps } = editionFor(run);
  const handlerMs =
    Math.min(millisecondsIn(spec.timeouts.attempt), 10 * MINUTE) *
    ((spec.retry?.maxAttempts ?? 1) + (spec.retry?.disruptions ?? 0));
  const ownMs = 2 * handlerMs * steps.filter((step) => step.isHandler).length;
  return run.children.reduce((sum, child) => sum + cleanUpMsOf(child), ownMs);
}

export class Model implements Judge, Facts {
  readonly ledger: Ledger;
  policy: Facts["policy"];
  /** Told of each run that has ended as it must. */
  onEnd: (run: Run) => void = () => undefined;
  private readonly world: World;
  private readonly events = new Events();
  private readonly lookUp: Lookup = (kind, name) => this.tenant.get({ apiVersion: "v1", kind }, name);
  private readonly startedAt = new Map<Run, number>();
  private readonly random;
  private lastWriteAt = Infinity;
  private isAtRest = false;

  constructor(
    private readonly tenant: Tenant,
    names: readonly string[],
    private readonly readPolicy: () => Json,
  ) {
    this.ledger = new Ledger(names, {
      now: () => tenant.now,
      troubledUntil: () => tenant.setting.network.troubledUntil,
    });
    this.world = new World(this.ledger);
    this.random = tenant.random.fork();
  }

  get clockJumped(): boolean {
    return this.tenant.clockJumped;
  }

  private get isFaultless(): boolean {
    return this.tenant.setting.storm.isFaultless;
  }

  get now(): number {
    return this.tenant.now;
  }

  /** The model knows nothing of a round in which etcd was restored. */
  report(object: Json, breaches: Breaches): void {
    if (this.tenant.setting.storm.restored) return;
    const [first] = breaches;
    if (first) this.tenant.fail(first[0], object, first[1]);
  }

  observe(change: Change): void {
    const { before, object, version } = change;
    if (this.isFaultless) this.judgeTheQuiet();
    const policy = this.policy?.read ? undefined : this.readPolicy();
    if (policy) this.policy = { spec: policy.spec, read: policy.status?.observedGeneration > 0 ? version : undefined };
    const run = this.ledger.note(change);
    this.world.note(object, before);
    if (run) this.report(object, this.breachesOf(run, change));
    const made = before ? undefined : this.ledger.placeOf(object);
    if (made) this.report(made.run.object, templateBreaches(made.run, made.pod, this.lookUp));
    const subject = this.ledger.runOf(object.involvedObject?.uid);
    if (subject) this.report(subject.object, this.events.breachesOf(subject, object, this.isFaultless));
  }

  /** Before a write is noted: what the operator has left undone since the last. */
  private judgeTheQuiet(): void {
    const at = this.now - PROMPT_MS;
    const wasQuiet = this.lastWriteAt < at;
    this.lastWriteAt = this.now;
    if (!wasQuiet || this.isAtRest) return;
    for (const errand of this.ledger.errands.values()) {
      for (const run of errand.runs) if (!run.ended) this.report(run.object, delayBreaches(run, at, this));
      this.report(errand.object, stalenessBreaches(errand, at));
    }
  }

  private *breachesOf(run: Run, { before, after, version }: Change): Breaches {
    if (run.seen === version) yield* causeBreaches(run, this);
    if (run.start?.stored === version) {
      this.startedAt.set(run, this.tenant.now);
      if (run.earlier) yield* takeoverBreaches(run, run.earlier);
      yield* startBreaches(run, this);
      if (this.isFaultless) yield* orderBreaches(run, this);
    }
    if (before && after && before.status !== after.status) yield* statusBreaches(run, before, this);
    if (run.start) yield* stopBreaches(run, before, this);
    if (run.start) yield* grantBreaches(run, before, this);
    if (run.deleted?.stored === version && run.deleted.byOperator) yield* pruningBreaches(run);
    if (run.ended !== version || !after || !outcomeOf(after)) return;
    yield* survivorBreaches(run);
    yield* run.start ? stepBreaches(run, this) : refusalBreaches(run, this);
    if (run.start) yield* endingBreaches(run);
    if (hasSucceeded(run)) yield* this.world.breachesOf(run);
    this.onEnd(run);
  }

  started(execution: Execution): void {
    const task: ToyTask = execution.task;
    if (!this.ledger.errands.has(task.name)) return;
    if (task.hangs) execution.takesMs = NEVER_MS;
    const { run, pod } = this.ledger.placeOf(execution.pod) ?? {};
    if (!run || !pod) return;
    pod.execution = execution;
    this.report(run.object, inputBreaches(run, variablesOf(pod).ERRAND_STEP, execution));
    this.report(run.object, secretBreaches(run, pod, this.lookUp));
    execution.work = () => {
      const succeeds = !this.random.chance(task.failureRate ?? 0);
      return { exitCode: succeeds ? 0 : (task.exitCode ?? 1), files: this.world.perform(run, pod, task, succeeds) };
    };
  }

  /** No run outlives all its timeouts. */
  waiting(calmSince: number): void {
    for (const [run, startedAt] of this.startedAt) {
      const { spec, steps } = editionFor(run);
      const waitsMs = steps.reduce((sum, step) => sum + millisecondsIn(step.approval?.expiresAfter ?? "0s"), 0);
      const limitMs = millisecondsIn(spec.timeouts.run) + waitsMs + cleanUpMsOf(run);
      if (run.ended) this.startedAt.delete(run);
      else if (this.tenant.now > Math.max(startedAt, calmSince) + limitMs + SLACK_MS)
        this.report(run.object, [["Timeouts", "has outlived all its timeouts"]]);
    }
  }

  verify(): void {
    this.isAtRest = true;
    for (const errand of this.ledger.errands.values()) {
      for (const run of errand.runs.filter(({ ended }) => !ended)) {
        if (!mayBeHeld(errand, this) || run.object.status.reason !== "UpstreamFailed")
          this.report(run.object, [["P1", `waits for ever as ${run.object.status.reason}`]]);
      }
      for (const run of errand.runs) this.report(run.object, leftoverBreaches(run, this.lookUp));
      for (const run of errand.runs) this.report(run.object, keepingBreaches(run));
      this.report(errand.object, restBreaches(errand, this));
      this.report(errand.object, summaryBreaches(errand, this));
      for (const run of this.isFaultless ? errand.runs : []) this.report(run.object, this.events.lossesOf(run));
    }
  }
}

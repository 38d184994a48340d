/** What people do with the drawn Errands. The model judges what the client tells them, refusals included. */
import { CONFIDENTIAL } from "../../faults/rig/tasks.js";
import type { Json } from "../../support/cluster.js";
import { type Errand, hasSucceeded, newestOf, parametersOf, type Run, scheduledTimeOf } from "../model/ledger.js";
import type { Model } from "../model/model.js";
import { refusalsOf } from "../model/resume.js";
import { holderOf } from "../model/triggers.js";
import { Person } from "../person.js";
import { UserError } from "../product.js";
import { SECOND } from "../scheduler.js";
import type { Tenant } from "../tenant.js";
import { RUNS } from "../workloads/common.js";
import type { DrawnErrand } from "./errands.js";

function awaitsApproval({ object: { status = {} }, ended }: Run): boolean {
  return !ended && [status, ...(status.steps ?? [])].some(({ reason }) => reason === "AwaitingApproval");
}

export class Users {
  private readonly requester: Person;
  private readonly sender: Person;
  private readonly approvers: Person[];

  constructor(
    private readonly tenant: Tenant,
    private readonly model: Model,
    private readonly errands: readonly DrawnErrand[],
  ) {
    [this.requester, this.sender, ...this.approvers] = ["asker", "errand:sender:alerts", "first", "second"].map(
      (name) => new Person(tenant.server, tenant.namespace, name),
    );
  }

  /** One that still exists. Recent runs get most of the attention. */
  someRun(test: (run: Run) => unknown = () => true): Run | undefined {
    const { random } = this.tenant;
    const runs = [...this.model.ledger.runs.values()].filter((run) => test(run) && this.tenant.get(RUNS, run.name));
    return random.pick(random.chance(0.5) ? runs.slice(-2) : runs);
  }

  async ask(): Promise<void> {
    const { random, now } = this.tenant;
    const errand = random.pick(this.errands);
    const startAfter = random.chance(0.08) ? (Math.floor(now / SECOND) + random.between(1, 15)) * SECOND : undefined;
    const wishes = {
      ...this.someWishes(),
      parameters: { ...this.someParameters(errand), ...this.someSecret(errand.name) },
      startAfter,
    };
    // What has a key and nothing that only a person can ask for stands for a webhook's delivery.
    const who = wishes.key && !startAfter && !wishes.overrideFreeze ? this.sender : this.requester;
    await this.request(`run ${errand.name} as ${who.name}`, wishes, () => who.run(errand.name, wishes));
  }

  async rerun(): Promise<void> {
    const earlier = this.someRun(({ ended, earlier, start }) => ended && (start || !earlier));
    if (!earlier) return;
    const wishes = { ...this.someWishes(), note: "rerun", parameters: this.someSecret(earlier.errand.name) };
    const run = await this.request(`rerun ${earlier.name}`, wishes, () => this.requester.rerun(earlier.name, wishes));
    if (!run) return;
    const given = earlier.earlier ? parametersOf(earlier) : (earlier.object.spec.parameters ?? {});
    const isSame = Object.entries(given).every(([name, value]) => parametersOf(run)[name] === value);
    if (!isSame || scheduledTimeOf(run) !== scheduledTimeOf(earlier))
      this.model.report(run.object, [["P9", `is a rerun of ${earlier.name}, but has other values`]]);
  }

  async resume(chosen?: Run): Promise<void> {
    const { random } = this.tenant;
    const isFailure = ({ start, object }: Run): unknown =>
      start && ["Failed", "Canceled"].includes(object.status.phase);
    const earlier = this.someRun(chosen ? (run) => run === chosen : random.chance(0.95) ? isFailure : undefined);
    if (!earlier) return;
    const { undone, drafts } = this.errands.find(({ name }) => name === earlier.errand.name) as DrawnErrand;
    const extra = random.chance(0.2) ? [random.pick(drafts).name].filter(Boolean) : [];
    const redo = drafts[0].name && random.chance(0.6) ? [...new Set([...undone, ...extra])] : undefined;
    const wishes = { ...this.someWishes(), redo, parameters: this.someSecret(earlier.errand.name) };
    const request = { earlier, redo, editions: [newestOf(earlier.errand)], known: this.model.ledger.now };
    const mayRefuse = refusalsOf(request).may.length > 0;
    await this.request(
      `rerun ${earlier.name} --failed`,
      wishes,
      () => this.requester.resume(earlier.name, wishes),
      mayRefuse,
    );
  }

  async backfill(): Promise<void> {
    const { random, now } = this.tenant;
    // People look for the gap that a failure has left.
    const failed = random.pick(
      [...this.model.ledger.runs.values()].filter((run) => run.slot && run.start && !hasSucceeded(run)),
    );
    const scheduled = this.errands.filter(({ slots }) => slots[0] <= now);
    const gap = random.chance(0.6) ? failed : undefined;
    const drawn = scheduled.find(({ name }) => name === gap?.errand.name) ?? random.pick(scheduled);
    if (!drawn) return;
    const from = Math.min(gap?.slot ?? random.pick(drawn.slots), now);
    const range = { from, to: from + random.between(0, 20) * SECOND, again: random.chance(0.15) };
    const wishes = { parameters: { ...this.someParameters(drawn), ...this.someSecret(drawn.name) } };
    const errand = this.model.ledger.errands.get(drawn.name) as Errand;
    for (const { time, state, wanted } of await this.requester.planBackfill(drawn.name, range)) {
      const slot = Date.parse(time);
      const taken = holderOf(errand, slot);
      if (taken.must && wanted && !range.again)
        this.model.report(errand.object, [["Backfill", `would run the slot ${time} again, after ${taken.must.name}`]]);
      if (!taken.may && state === "Succeeded")
        this.model.report(errand.object, [["Backfill", `passes over the slot ${time}, which has not succeeded`]]);
      if (!wanted) continue;
      const make = (): Promise<string> => this.requester.run(drawn.name, { ...wishes, backfill: slot });
      const run = await this.request(
        `backfill ${drawn.name} at ${time}, ${state}`,
        { ...wishes, again: range.again },
        make,
      );
      if (run) run.isAgain = range.again;
    }
  }

  /** Several people look at a run that waits, and approve what they saw after a while. Some then think again. */
  approve(runs: Iterable<Run | undefined> = this.model.ledger.runs.values()): void {
    const { random, setting } = this.tenant;
    for (const run of runs) {
      if (!run || !awaitsApproval(run)) continue;
      for (const person of [this.requester, ...this.approvers].filter(() => random.chance(0.7))) {
        const thinkingMs = random.spread(1, 2 * SECOND);
        const regrets = random.chance(0.2);
        void this.attempt(async () => {
          const shown = await person.proposal(run.name);
          await setting.scheduler.sleep(thinkingMs);
          // The client writes nothing for an approver who is counted already.
          run.approvals.push({ by: person.name, shown });
          await person.approve(run.name, shown.digest).catch((error) => {
            run.approvals.splice(
              run.approvals.findLastIndex((each) => each.shown === shown),
              1,
            );
            throw error;
          });
          this.tenant.tell(`${person.name} approves ${run.name}`);
          if (regrets) await setting.scheduler.sleep(thinkingMs).then(() => person.reject(run.name));
        });
      }
    }
  }

  /** Writes approvals of a step that the client would not: a requester's, and those of another digest or step. */
  forge(): void {
    const { object } = this.someRun((run) => run.start && awaitsApproval(run)) ?? {};
    if (!object) return;
    const { name, approval } = object.status.steps.find(({ reason }: Json) => reason === "AwaitingApproval");
    const { approvals = [], requestedBy } = object.spec;
    const flaws = [
      { digest: "other" },
      { step: "other" },
      { step: undefined },
      ...(requestedBy ? [{ by: requestedBy }] : []),
    ];
    const forged = flaws.map((flaw) => ({ by: "forger", digest: approval.digest, step: name, ...flaw }));
    this.tenant.tell(`forges approvals of ${object.metadata.name}`);
    this.tenant.patch(object, { spec: { approvals: [...approvals, ...forged] } });
  }

  async reject(): Promise<void> {
    const run = this.someRun((it) => awaitsApproval(it) || (!it.start && !it.ended && it.object.status?.approval));
    if (run) await this.attempt(() => this.approvers[0].reject(run.name));
  }

  async cancel(): Promise<void> {
    const mustHaveStarted = this.tenant.random.chance(0.5);
    const run = this.someRun(({ start, ended }) => !ended && (start || !mustHaveStarted));
    if (run) await this.attempt(() => this.requester.cancel(run.name));
  }

  suspend(errand: DrawnErrand, suspended: boolean): Promise<void> {
    return this.requester.suspend(errand.name, suspended);
  }

  /** `why` tells how a run ended or what it waits for, and hides no run of an errand. */
  async why(): Promise<void> {
    const run = this.someRun(({ seen, object }) => seen && !object.spec.startAfter);
    if (!run) return;
    const [{ phase, message }, errand] = [run.object.status, run.errand];
    const said = await this.requester.whyRun(run.name);
    if (
      said.includes(`${run.name} succeeded`) !== (phase === "Succeeded") ||
      !(phase === "Succeeded" || said.includes(message))
    )
      this.model.report(run.object, [["Why", `is ${phase} (${message}), but why says: ${said}`]]);
    const { why, wait } = await this.requester.told(errand.name);
    const open = errand.runs.find(({ ended, object }) => !ended && !object.spec.startAfter);
    if (open && (why.now.includes("nothing is waiting") || wait.succeeded))
      this.model.report(errand.object, [["Why", `is said to be done, but ${open.name} has not finished`]]);
  }

  private someWishes(): Json {
    const { random } = this.tenant;
    const key = random.chance(0.3) ? `alert-${random.between(1, 12)}` : undefined;
    return { key, overrideFreeze: random.chance(0.1) || undefined };
  }

  private someParameters({ spec }: DrawnErrand): Json {
    const { random } = this.tenant;
    const choices = [
      {},
      { TARGET: "$(ERRAND_RUN) $$" },
      { TARGET: "third", WANTED: "FALSE" },
      { TARGET: "fourth", LIST: "y\nz" },
    ];
    return spec.parameters ? random.pick(choices) : {};
  }

  /** The key to seal it to comes with the operator's first look. */
  private someSecret(errand: string): Json {
    const { tenant, model } = this;
    const takesOne =
      this.errands.find(({ name }) => name === errand)?.hasSecret && model.ledger.errands.get(errand)?.seen;
    return takesOne && tenant.random.chance(0.5) ? { TOKEN: `${CONFIDENTIAL}${tenant.next()}` } : {};
  }

  /** Gives the run, if a new one was made. */
  private async request(
    deed: string,
    wishes: Json,
    make: () => Promise<string>,
    mayRefuse = false,
  ): Promise<Run | undefined> {
    const { tenant, model } = this;
    const before = model.ledger.now;
    tenant.trigger();
    tenant.tell(`errand ${deed} ${JSON.stringify(wishes)}`);
    const isKeyUsed = [...model.ledger.runs.values()].some(
      ({ object }) => wishes.key && object.spec.key === wishes.key,
    );
    let run: Run | undefined;
    const refusal = await this.attempt(async () => {
      run = model.ledger.runs.get(await make());
    });
    if (refusal && !mayRefuse && !isKeyUsed && !tenant.setting.storm.restored)
      tenant.setting.fail(`Client: in ${tenant.namespace}, "errand ${deed}" is wrongly refused: ${refusal.message}`);
    if (!run || run.made <= before) return undefined;
    run.secret = wishes.parameters?.TOKEN;
    return run;
  }

  /** Gives the client's refusal, if it refuses. */
  private async attempt(act: () => Promise<unknown>): Promise<Error | undefined> {
    try {
      await act();
      return undefined;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.tenant.tell(`is told: ${error.message}`);
      return error;
    }
  }
}

/** One seed: rounds of a storm, a calm in which all must settle, a rest in which nothing may be written, and cleanup. */
import { unrest } from "../faults/rig/checker.js";
import { isRun, titleOf } from "../faults/rig/kinds.js";
import type { Json } from "../support/cluster.js";
import { Cluster } from "./cluster/cluster.js";
import { Deployment, LEASE_MS } from "./deployment.js";
import { Storm } from "./faults.js";
import { History } from "./history.js";
import { INVARIANTS } from "./invariants.js";
import { Network } from "./network.js";
import { simulateClientsOf } from "./person.js";
import { Random, Swarm } from "./random.js";
import { MINUTE, Scheduler, SECOND } from "./scheduler.js";
import { Parts } from "./shrink.js";
import { Tenant, type User } from "./tenant.js";
import { WORKLOADS } from "./workloads/index.js";

const LONGEST_STORM_MS = 3 * MINUTE;
/** From the last effect of a fault. */
const SETTLE_MS = 20 * MINUTE;
/** Longer than any wait that the operator or a workload has: after it, silence is rest. */
const QUIET_MS = 65 * SECOND;
const MOST_EVENTS_IN_A_ROUND = 500_000;
const MOST_EVENTS_AT_ONCE = 5000;
/** Of one object. A loop that waits only for the API server's answers makes some hundreds. */
const MOST_CREATES = { count: 150, inMs: 3 * SECOND };

export interface Counts {
  triggers: number;
  runs: number;
  pods: number;
  writes: number;
  faults: number;
}

export interface Outcome {
  readonly seed: number;
  readonly counts: Counts;
  readonly digest: string;
  readonly violation?: string;
  readonly trace?: readonly string[];
  /** Of a history that failed. */
  readonly parts?: readonly string[];
  /** The pairs of features that have met. */
  readonly pairs?: readonly string[];
}

export interface Options {
  readonly workloads: readonly string[];
  readonly stressed: readonly string[];
  readonly triggers: number;
  readonly traceLines: number;
  /** Only these parts of the history take place. */
  readonly only?: readonly string[];
}

class Violation extends Error {
  constructor(readonly outcome: Outcome) {
    super(outcome.violation);
  }
}

export class Simulation {
  private readonly counts: Counts = { triggers: 0, runs: 0, pods: 0, writes: 0, faults: 0 };
  readonly scheduler = new Scheduler();
  private readonly history = new History(this.scheduler);
  private readonly tenants = new Map<string, Tenant>();
  private readonly pairs = new Set<string>();
  private readonly parts: Parts;
  private readonly random: Random;
  private readonly swarm: Swarm;
  private readonly cluster: Cluster;
  private readonly network: Network;
  private readonly deployment: Deployment;
  private storm: Storm | undefined;
  private lastWrite = { at: 0, what: "" };
  private creates = { since: 0, counts: new Map<string, number>() };
  private eventLimit = MOST_EVENTS_IN_A_ROUND;
  /** Ends the simulation. */
  fail: (violation: string) => void = () => undefined;

  constructor(
    private readonly seed: number,
    crds: readonly Json[],
    private readonly options: Options,
  ) {
    const { scheduler, history, counts, tenants } = this;
    const random = new Random(seed);
    this.random = random;
    this.swarm = new Swarm(seed, options.stressed);
    this.parts = new Parts(options.only);
    this.cluster = new Cluster(crds, scheduler, random.fork(), (execution) => {
      counts.pods++;
      tenants.get(execution.pod.metadata.namespace)?.started(execution);
    });
    this.network = new Network(this.cluster.server, scheduler, random.fork(), (mishap, { name }, { verb, kind }) =>
      this.noteFault(`${mishap}: ${name}, ${verb} ${kind.kind}`),
    );
    this.deployment = new Deployment(this.network, scheduler, random.fork(), history);
    this.deployment.onWrite = ({ name }, { verb, kind, metadata }) => {
      counts.writes++;
      if (metadata?.name) this.noteCreate(`${kind.kind} ${metadata.namespace}/${metadata.name}`);
      this.lastWrite = { at: scheduler.now, what: `${verb} ${kind.kind}` };
      const { holder } = this.deployment;
      if (holder !== name && !this.storm?.restored)
        this.fail(`Leadership: ${name} wrote while the Lease named ${holder}`);
    };
    this.cluster.server.etcd.subscribe((change) => {
      const { before, object } = change;
      if (object.kind === "Lease" && before?.spec.holderIdentity === object.spec.holderIdentity) return;
      if (!before && isRun(object)) counts.runs++;
      history.note(object.kind === "Lease" ? `the Lease goes to ${object.spec.holderIdentity || "nobody"}` : change);
      tenants.get(object.metadata.namespace)?.observe(change);
    });
  }

  async run(): Promise<Outcome> {
    const { seed, counts, history, scheduler } = this;
    const broken = new Promise<never>((_, reject) => {
      // At once, since the round may be closed before the rejection is heard.
      this.fail = (violation) => reject(new Violation(this.failure(violation)));
    });
    const restoreClients = simulateClientsOf(scheduler);
    try {
      await scheduler.run(Promise.race([broken, this.rounds()]), () => {
        if (scheduler.events > this.eventLimit || scheduler.eventsAtOnce > MOST_EVENTS_AT_ONCE)
          this.fail(`P7: the operator spins; its last write: ${this.lastWrite.what}`);
      });
      return { seed, counts, digest: history.digest(), pairs: [...this.pairs] };
    } catch (error) {
      if (!(error instanceof Violation)) throw error;
      history.close([]);
      return { ...error.outcome, digest: history.digest() };
    } finally {
      restoreClients();
    }
  }

  /** The outcome, if it ended now with this violation. */
  failure(what: string): Outcome {
    const { seed, counts, history, options } = this;
    const violation = this.storm?.restored ? `${what}, in a round in which etcd was restored` : what;
    const trace = history.trace(violation, options.traceLines, options.only !== undefined);
    return { seed, counts, digest: history.digest(), violation, trace, parts: [...this.parts.played] };
  }

  private async rounds(): Promise<void> {
    const { counts, scheduler, tenants, parts } = this;
    const { triggers } = this.options;
    const { lastRound } = parts;
    await scheduler.sleep(SECOND);
    for (let round = 1; lastRound ? round <= lastRound : counts.triggers < triggers; round++) {
      const random = this.random.fork();
      if (!parts.plays(`${round}`)) continue;
      this.eventLimit = scheduler.events + MOST_EVENTS_IN_A_ROUND;
      await this.rage(round, Math.min(triggers, counts.triggers + random.between(200, 800)), random.fork());
      await this.settle(() => [...tenants.values()].flatMap((tenant) => tenant.unrest(this.objectsOf(tenant))));
      for (const tenant of tenants.values()) await tenant.verify();
      await this.rest(random);
      const objects = [...this.cluster.server.etcd.all()];
      for (const tenant of tenants.values()) tenant.close();
      await this.settle(() => [...tenants.values()].flatMap((tenant) => this.remainsOf(tenant)), 0);
      for (const tenant of tenants.values()) tenant.audit();
      tenants.clear();
      this.history.close(objects);
    }
  }

  /** Users act and faults strike, until there have been this many triggers. */
  private async rage(round: number, triggers: number, random: Random): Promise<void> {
    const { counts, scheduler, swarm, cluster, network, deployment, history, pairs, parts } = this;
    const onFault = (what: string): void => this.noteFault(what);
    const plays = (part: string): boolean => parts.plays(`${round}/${part}`);
    const storm = new Storm({ scheduler, cluster, network, deployment, swarm, onFault, plays }, random.fork());
    this.storm = storm;
    const trigger = (): number => counts.triggers++;
    const { stressed } = this.options;
    const setting = {
      server: cluster.server,
      scheduler,
      storm,
      history,
      network,
      pairs,
      stressed,
      trigger,
      fail: this.fail,
    };
    const endsAt = scheduler.now + LONGEST_STORM_MS;
    const isOver = (): boolean => counts.triggers >= triggers || scheduler.now >= endsAt;
    const users: Promise<User>[] = [];
    for (let place = random.between(1, 3); place > 0; place--) {
      const [namespace, own] = [`team-${round}${place}`, random.fork()];
      if (!plays(namespace)) continue;
      const tenant = new Tenant(namespace, own.fork(), setting);
      this.tenants.set(namespace, tenant);
      tenant.judges.push(...INVARIANTS.map((invariant) => invariant(tenant)));
      for (const name of this.mix(own)) {
        const [part, pace] = [`${namespace}/${name}`, own.fork()];
        if (plays(part)) users.push(this.play(tenant, name, pace, isOver, (number) => plays(`${part}/${number}`)));
      }
    }
    const played = await Promise.all(users);
    storm.end();
    history.note("faults stop");
    for (const user of played) user.leave?.();
  }

  /** The workloads of one namespace. */
  private mix(random: Random): string[] {
    const names = this.options.workloads;
    const chosen = names.filter((name) => random.chance(0.18 * this.swarm.emphasis(name)));
    return chosen.length > 0 ? chosen : [random.pick(names)];
  }

  /** `pace` decides when the user does what, and gives each action a stream for its own choices. */
  private async play(
    tenant: Tenant,
    workload: string,
    pace: Random,
    isOver: () => boolean,
    plays: (action: number) => boolean,
  ): Promise<User> {
    tenant.random.follow(pace);
    const user = WORKLOADS[workload](tenant);
    tenant.judges.push(user);
    const pauseMs = pace.spread(2 * SECOND, 15 * SECOND) * (user.pauses ?? 1);
    for (let number = 1; ; ) {
      await this.scheduler.sleep(pace.chance(0.4) ? pace.spread(1, 300) : pace.between(0, pauseMs));
      const [, act, burst] = this.swarm.choose(workload, user.actions, pace);
      for (let left = burst && pace.chance(0.3) ? pace.between(1, burst) : 0; ; left--) {
        if (isOver()) return user;
        tenant.random.follow(pace);
        if (plays(number++)) await act();
        if (left === 0) break;
        await this.scheduler.sleep(pace.spread(1, 50));
      }
    }
  }

  private noteCreate(what: string): void {
    const { now } = this.scheduler;
    if (now >= this.creates.since + MOST_CREATES.inMs) this.creates = { since: now, counts: new Map() };
    const count = (this.creates.counts.get(what) ?? 0) + 1;
    this.creates.counts.set(what, count);
    if (count > MOST_CREATES.count) this.fail(`P7: the operator tries to create ${what} without pause`);
  }

  /** Liveness: waits until nothing is amiss and the operator has been silent for a while. */
  private async settle(amiss: () => string[], quietMs = QUIET_MS): Promise<void> {
    const { scheduler, network } = this;
    const since = Math.max(
      scheduler.now,
      network.troubledUntil,
      ...[...this.tenants.values()].map(({ busyUntil }) => busyUntil),
    );
    let checkAt = since + SETTLE_MS / 2;
    let backlog: string[] | undefined;
    for (;;) {
      await scheduler.sleep(5 * SECOND);
      for (const tenant of this.tenants.values()) tenant.lookAtTheTime(since);
      const isQuiet = scheduler.now >= Math.max(since, this.lastWrite.at) + quietMs;
      if (isQuiet && amiss().length === 0) return;
      if (scheduler.now < checkAt) continue;
      // Runs that take turns, and each wait out an approval, can need longer. Their queue must keep shrinking.
      const left = unrest([...this.cluster.server.etcd.all()]).filter((each) => backlog?.includes(each) ?? true);
      if (!backlog || left.length < backlog.length) {
        [checkAt, backlog] = [checkAt + SETTLE_MS / 2, left];
        continue;
      }
      for (const tenant of this.tenants.values()) tenant.audit();
      this.fail(`Liveness: ${amiss()[0] ?? `P7: the operator goes on writing: ${this.lastWrite.what}`}`);
    }
  }

  /** "At rest the operator writes only its Lease", and "a restart alone starts nothing". */
  private async rest(random: Random): Promise<void> {
    const { lastWrite } = this;
    this.history.note("at rest");
    if (random.chance(0.5)) this.deployment.leader?.process.kill();
    await this.scheduler.sleep(3 * LEASE_MS);
    if (this.lastWrite !== lastWrite) this.fail(`P7: the operator wrote at rest: ${this.lastWrite.what}`);
  }

  private objectsOf({ namespace }: Tenant): Json[] {
    return [...this.cluster.server.etcd.all()].filter(({ metadata }) => metadata.namespace === namespace);
  }

  private remainsOf(tenant: Tenant): string[] {
    return this.objectsOf(tenant).map((object) => `${titleOf(object)} holds up its namespace's deletion`);
  }

  private noteFault(what: string): void {
    this.counts.faults++;
    this.history.note(what);
  }
}

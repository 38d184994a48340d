/** One seed: rounds of a storm, a calm in which all must settle, a rest in which nothing may be written, and cleanup. */
import { isRun, titleOf } from "../faults/rig/kinds.js";
import type { Json } from "../support/cluster.js";
import { Cluster } from "./cluster/cluster.js";
import { Deployment, LEASE_MS } from "./deployment.js";
import { Storm } from "./faults.js";
import { History } from "./history.js";
import { INVARIANTS } from "./invariants.js";
import { Network } from "./network.js";
import { Random, Swarm } from "./random.js";
import { MINUTE, Scheduler, SECOND } from "./scheduler.js";
import { Tenant, type User } from "./tenant.js";
import { WORKLOADS } from "./workloads/index.js";

const LONGEST_STORM_MS = 3 * MINUTE;
/** From the last effect of a fault. */
const SETTLE_MS = 20 * MINUTE;
/** Longer than any wait that the operator or a workload has: after it, silence is rest. */
const QUIET_MS = 65 * SECOND;
const MOST_EVENTS_IN_A_ROUND = 2_000_000;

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
}

class Violation extends Error {
  constructor(
    message: string,
    readonly trace: readonly string[],
  ) {
    super(message);
  }
}

export class Simulation {
  private readonly counts: Counts = { triggers: 0, runs: 0, pods: 0, writes: 0, faults: 0 };
  private readonly scheduler = new Scheduler();
  private readonly history = new History(this.scheduler);
  private readonly tenants = new Map<string, Tenant>();
  private readonly random: Random;
  private readonly swarm: Swarm;
  private readonly cluster: Cluster;
  private readonly network: Network;
  private readonly deployment: Deployment;
  private storm: Storm | undefined;
  private lastWrite = { at: 0, what: "" };
  private namespaces = 0;
  private eventLimit = MOST_EVENTS_IN_A_ROUND;
  /** Ends the simulation. */
  fail: (violation: string) => void = () => undefined;

  constructor(
    private readonly seed: number,
    crds: readonly Json[],
    private readonly workloads: readonly string[],
    stressed: readonly string[],
  ) {
    const { scheduler, history, counts, tenants } = this;
    const random = new Random(seed);
    this.random = random;
    this.swarm = new Swarm(random.fork(), stressed);
    this.cluster = new Cluster(crds, scheduler, random.fork(), (execution) => {
      counts.pods++;
      tenants.get(execution.pod.metadata.namespace)?.executions.push(execution);
    });
    this.network = new Network(this.cluster.server, scheduler, random.fork(), (mishap, { name }, { verb, kind }) =>
      this.noteFault(`${mishap}: ${name}, ${verb} ${kind.kind}`),
    );
    this.deployment = new Deployment(this.network, scheduler, random.fork(), history);
    this.deployment.onWrite = ({ name }, { verb, kind }) => {
      counts.writes++;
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

  async run(triggers: number, traceLines: number): Promise<Outcome> {
    const { seed, counts, history, scheduler } = this;
    const broken = new Promise<never>((_, reject) => {
      this.fail = (violation) => {
        const message = this.storm?.restored ? `${violation}, in a round in which etcd was restored` : violation;
        // At once, since the round may be closed before the rejection is heard.
        reject(new Violation(message, history.trace(message, traceLines)));
      };
    });
    try {
      await scheduler.run(Promise.race([broken, this.rounds(triggers)]), () => {
        if (scheduler.events > this.eventLimit)
          this.fail(`P7: the operator spins; its last write: ${this.lastWrite.what}`);
      });
      return { seed, counts, digest: history.digest() };
    } catch (error) {
      if (!(error instanceof Violation)) throw error;
      history.close([]);
      return { seed, counts, digest: history.digest(), violation: error.message, trace: error.trace };
    }
  }

  private async rounds(triggers: number): Promise<void> {
    const { counts, random, scheduler, tenants } = this;
    await scheduler.sleep(SECOND);
    while (counts.triggers < triggers) {
      this.eventLimit = scheduler.events + MOST_EVENTS_IN_A_ROUND;
      await this.rage(Math.min(triggers, counts.triggers + random.between(200, 800)));
      await this.settle(() => [...tenants.values()].flatMap((tenant) => tenant.unrest(this.objectsOf(tenant))));
      for (const tenant of tenants.values()) tenant.verify();
      await this.rest();
      const objects = [...this.cluster.server.etcd.all()];
      for (const tenant of tenants.values()) tenant.close();
      await this.settle(() => [...tenants.values()].flatMap((tenant) => this.remainsOf(tenant)), 0);
      for (const tenant of tenants.values()) tenant.audit();
      tenants.clear();
      this.history.close(objects);
    }
  }

  /** Users act and faults strike, until there have been this many triggers. */
  private async rage(triggers: number): Promise<void> {
    const { counts, scheduler, swarm, cluster, network, deployment } = this;
    const random = this.random.fork();
    const onFault = (what: string): void => this.noteFault(what);
    const storm = new Storm({ scheduler, cluster, network, deployment, swarm, onFault }, random.fork());
    this.storm = storm;
    const setting = { server: cluster.server, scheduler, storm, trigger: () => counts.triggers++, fail: this.fail };
    const endsAt = scheduler.now + LONGEST_STORM_MS;
    const isOver = (): boolean => counts.triggers >= triggers || scheduler.now >= endsAt;
    const users: Promise<User>[] = [];
    for (let left = random.between(1, 3); left > 0; left--) {
      const tenant = new Tenant(`team-${++this.namespaces}`, random.fork(), setting);
      this.tenants.set(tenant.namespace, tenant);
      tenant.judges.push(...INVARIANTS.map((invariant) => invariant(tenant)));
      for (const name of this.mix(random)) users.push(this.play(tenant, name, isOver));
    }
    const played = await Promise.all(users);
    storm.end();
    this.history.note("faults stop");
    for (const user of played) user.leave?.();
  }

  /** The workloads of one namespace. */
  private mix(random: Random): string[] {
    const names = this.workloads;
    const chosen = names.filter((name) => random.chance(0.18 * this.swarm.emphasis(name)));
    return chosen.length > 0 ? chosen : [random.pick(names)];
  }

  private async play(tenant: Tenant, workload: string, isOver: () => boolean): Promise<User> {
    const { random } = tenant;
    const user = WORKLOADS[workload](tenant);
    tenant.judges.push(user);
    const pauseMs = random.spread(2 * SECOND, 15 * SECOND);
    for (;;) {
      await this.scheduler.sleep(random.chance(0.4) ? random.spread(1, 300) : random.between(0, pauseMs));
      if (isOver()) return user;
      const [, act, burst] = this.swarm.choose(workload, user.actions, random);
      act();
      for (let left = burst && random.chance(0.3) ? random.between(1, burst) : 0; left > 0 && !isOver(); left--) {
        await this.scheduler.sleep(random.spread(1, 50));
        act();
      }
    }
  }

  /** Liveness: waits until nothing is amiss and the operator has been silent for a while. */
  private async settle(amiss: () => string[], quietMs = QUIET_MS): Promise<void> {
    const { scheduler, network } = this;
    const since = Math.max(
      scheduler.now,
      network.troubledUntil,
      ...[...this.tenants.values()].map(({ busyUntil }) => busyUntil),
    );
    const deadline = since + SETTLE_MS;
    for (;;) {
      await scheduler.sleep(5 * SECOND);
      const isQuiet = scheduler.now >= Math.max(since, this.lastWrite.at) + quietMs;
      if (isQuiet && amiss().length === 0) return;
      if (scheduler.now < deadline) continue;
      for (const tenant of this.tenants.values()) tenant.audit();
      this.fail(`Liveness: ${amiss()[0] ?? `P7: the operator goes on writing: ${this.lastWrite.what}`}`);
    }
  }

  /** "At rest the operator writes only its Lease", and "a restart alone starts nothing". */
  private async rest(): Promise<void> {
    const { lastWrite } = this;
    this.history.note("at rest");
    if (this.random.chance(0.5)) this.deployment.leader?.process.kill();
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

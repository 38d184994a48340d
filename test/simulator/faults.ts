/** Brings faults on during a storm. Each seed has its own mix of them. */
import { refusal } from "./cluster/api-server.js";
import type { Cluster } from "./cluster/cluster.js";
import { type Deployment, LEASE_MS } from "./deployment.js";
import { FAIR, MISHAPS, type Mishap, type Network } from "./network.js";
import { NetworkError } from "./product.js";
import type { Actions, Random, Swarm } from "./random.js";
import { MINUTE, type Scheduler, SECOND } from "./scheduler.js";

/** Out of 1,000 requests, before the seed's emphasis. */
const MISHAP_RATES: Readonly<Record<Mishap, number>> = {
  "slow request": 8,
  "slow reply": 15,
  "lost request": 2,
  "lost reply": 4,
  "late request": 2,
  refusal: 4,
  "crash at a request": 0.2,
  "freeze at a request": 0.1,
};
/** What `--stress` can make frequent: faults, an action that several workloads have, and Errands with many features. */
export const STRESSES = [...MISHAPS, "lag", "deletePod", "features", "calls"] as const;
const FAULTLESS_ROUNDS = 0.15;
const CREATED_KINDS = ["ErrandRun", "Pod", "Job", "Secret"];

export interface Stage {
  readonly scheduler: Scheduler;
  readonly cluster: Cluster;
  readonly network: Network;
  readonly deployment: Deployment;
  readonly swarm: Swarm;
  readonly onFault: (what: string) => void;
  /** Whether this part of the storm takes place. */
  readonly plays: (part: string) => boolean;
}

export class Storm {
  /** etcd was restored from a backup. */
  restored = false;
  /** The most that a replica's clock was wrong by. */
  skewMs = 0;
  /** It brings none, so the operator can be held to the clock. */
  readonly isFaultless: boolean;
  private backup: { restore: () => void; at: number } | undefined;
  private cancel = (): void => undefined;

  constructor(
    private readonly stage: Stage,
    private readonly random: Random,
  ) {
    const { network, swarm, scheduler, plays } = stage;
    const [pace, weather] = [random.fork(), random.fork()];
    this.isFaultless = random.chance(FAULTLESS_ROUNDS);
    if (this.isFaultless) return;
    for (const group of ["weather", "strikes"]) plays(group);
    const emphasis = (name: string): number => swarm.emphasis(name) && swarm.emphasis(name) * +plays(`weather/${name}`);
    const rates = MISHAPS.map((mishap) => (MISHAP_RATES[mishap] * emphasis(mishap)) / 1000);
    const lagRate = 0.03 * emphasis("lag");
    network.weather = {
      mishap() {
        let left = weather.fraction();
        return MISHAPS.find((_, place) => {
          left -= rates[place];
          return left < 0;
        });
      },
      lagMs: () => (weather.chance(lagRate) ? weather.spread(20, 10 * SECOND) : 0),
    };
    const [actions, pauseMs] = [this.actions(), random.spread(3 * SECOND, 40 * SECOND)];
    const strikeSoon = (number: number): void => {
      this.cancel = scheduler.after(pace.between(0, pauseMs), () => {
        const [, strike] = swarm.choose("fault", actions, pace);
        random.follow(pace);
        if (plays(`strikes/${number}`)) strike();
        strikeSoon(number + 1);
      });
    };
    strikeSoon(1);
    scheduler.after(random.between(0, 20 * SECOND), () => {
      this.backup = { restore: stage.cluster.backUp(), at: scheduler.now };
    });
  }

  /** Faults stop, and clocks are set right. */
  end(): void {
    this.cancel();
    this.stage.network.weather = FAIR;
    // What was timed by a clock that ran ahead is due that much later.
    this.stage.network.trouble(this.skewMs);
    for (const { process } of this.stage.deployment.replicas) process.skewMs = 0;
  }

  private actions(): Actions {
    const { random } = this;
    const { network, deployment, scheduler, onFault } = this.stage;
    const victim = () => (random.chance(0.8) && deployment.leader) || random.pick(deployment.replicas);
    const watch = () => random.pick([...network.watches]);
    const lasting = (most: number): number => network.trouble(random.between(SECOND, most));
    const faults: Actions = {
      "a watch breaks": [4, () => watch()?.cut(new NetworkError("the watch was cut"))],
      "a watch expires": [4, () => watch()?.cut(refusal(410, "Expired", "too old resource version"))],
      "a watch stalls": [2, () => watch()?.stall()],
      "a replica crashes": [2, () => victim().process.kill()],
      "a replica is stopped": [2, () => victim().stop()],
      "a replica freezes": [2, () => victim().process.freeze(lasting(3 * LEASE_MS))],
      "a clock jumps": [2, () => this.jump(victim().process)],
      "the API server restarts": [1, () => this.restart(lasting(2 * LEASE_MS))],
      "a webhook is down": [3, () => network.denials.set(random.pick(CREATED_KINDS), scheduler.now + lasting(MINUTE))],
      "a disk fails": [0.25, () => this.restore()],
    };
    const noted = Object.entries(faults).map(([name, [weight, strike]]) => [
      name,
      [weight, () => [onFault(name), strike()]],
    ]);
    return Object.fromEntries(noted);
  }

  private jump(clock: { skewMs: number }): void {
    clock.skewMs = this.random.pick([-1, 0, 1]) * this.random.spread(SECOND, 30 * MINUTE);
    this.skewMs = Math.max(this.skewMs, Math.abs(clock.skewMs));
    this.stage.onFault(`the clock is off by ${clock.skewMs} ms`);
  }

  private restart(downMs: number): void {
    const { network, scheduler } = this.stage;
    network.downUntil = Math.max(network.downUntil, scheduler.now + downMs);
    for (const watch of network.watches) watch.cut(new NetworkError("the API server went away"));
  }

  /** A backup is older than a Lease lasts, and the restore is over so soon that the leader may outlive it. */
  private restore(): void {
    const { scheduler, network, onFault } = this.stage;
    if (this.restored || !this.backup || scheduler.now - this.backup.at < LEASE_MS) return;
    onFault("etcd is restored");
    this.restored = true;
    this.restart(network.trouble(this.random.between(SECOND, LEASE_MS / 2)));
    this.backup.restore();
  }
}

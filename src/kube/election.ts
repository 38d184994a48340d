import type { Api } from "./api.js";
import { pause, timeoutSignal } from "./backoff.js";
import { Informer } from "./cache/informer.js";
import { type Clock, systemClock } from "./clock.js";
import { hasStatus } from "./errors.js";
import { type Address, isOlder, type Lease, leases } from "./objects.js";

export interface ElectionOptions extends Address {
  /** Should differ for each process. A Lease left under the same identity is waited out like any other. */
  readonly identity: string;
  readonly durationMs: number;
  /** Put on the Lease by the write that takes it. */
  readonly annotations?: Readonly<Record<string, string>>;
  readonly clock?: Clock;
  readonly onError?: (error: unknown) => void;
  /** Told when the Lease is still ours but older than we wrote it, which means that etcd was restored. */
  readonly onRestored?: () => void;
}

/** Shares of the Lease's duration. A leader stops well before a standby may start, so that its last writes land. */
const share = { leading: 2 / 3, request: 1 / 3, renewal: 1 / 5, retry: 1 / 20 };

/** One term of leadership, held through a Lease. No wall clock is ever compared with another's. */
export class Election {
  /** Resolves when leadership ends other than by `release`. It never comes back. */
  readonly lost: Promise<void>;
  readonly #client: Api;
  readonly #options: ElectionOptions;
  readonly #clock: Clock;
  readonly #over = new AbortController();
  #announceLoss = (): void => undefined;
  /** The Lease as we last wrote it. */
  #held: Lease | undefined;
  /** On the monotonic clock. */
  #leadingUntil = -Infinity;
  #cancelExpiry: (() => void) | undefined;
  #renewing: Promise<void> | undefined;
  /** Ends the wait for the next renewal. */
  #hurry = new AbortController();
  readonly #awaitingRenewal: (() => void)[] = [];

  constructor(client: Api, options: ElectionOptions) {
    this.#client = client;
    this.#options = options;
    this.#clock = options.clock ?? systemClock;
    this.lost = new Promise((resolve) => {
      this.#announceLoss = resolve;
    });
  }

  /** Resolves once leading, and renews from then on. `signal` ends only the wait, by rejecting. */
  async acquire(signal: AbortSignal): Promise<void> {
    const { namespace, name, onError } = this.#options;
    const waiting = new AbortController();
    let nap = new AbortController();
    const giveUp = (): void => {
      waiting.abort(signal.aborted ? signal.reason : new Error("the election is over"));
      nap.abort();
    };
    const ends = [signal, this.#over.signal];
    for (const end of ends) end.addEventListener("abort", giveUp, { signal: waiting.signal });
    if (ends.some((end) => end.aborted)) giveUp();

    const fieldSelector = `metadata.name=${name}`;
    const informer = new Informer(this.#client, leases, {
      namespaces: [namespace],
      fieldSelector,
      onError,
      clock: this.#clock,
    });
    let freeAt = 0;
    informer.subscribe((before, after) => {
      // The holder of a deleted Lease does not know yet, so its time still has to run out.
      const lease = after ?? before;
      freeAt = lease?.spec?.holderIdentity ? this.#clock.elapsed() + this.#durationOf(lease) : 0;
      nap.abort();
    });
    try {
      await informer.start(waiting.signal);
      for (;;) {
        waiting.signal.throwIfAborted();
        nap = new AbortController();
        const remaining = freeAt - this.#clock.elapsed();
        if (remaining <= 0 && (await this.#claim(informer))) break;
        await pause(remaining > 0 ? remaining : this.#ms("retry"), nap.signal, this.#clock);
      }
    } finally {
      waiting.abort();
    }
    this.#over.signal.throwIfAborted();
    this.#renewing = this.#keepRenewing();
  }

  /** Reads the clock itself, because after a freeze no timer has fired yet. */
  assertLeading(): void {
    if (!this.#leading) throw new Error(`${this.#options.identity} does not hold the Lease ${this.#options.name}`);
  }

  /** Renews without waiting for the time to. It resolves once that has worked, so race it with `lost`. */
  renew(): Promise<void> {
    this.#hurry.abort();
    return new Promise((resolve) => this.#awaitingRenewal.push(resolve));
  }

  /** Stops leading at once, and frees the Lease for a standby. If that fails, the Lease runs out by itself. */
  async release(): Promise<void> {
    this.#end();
    await this.#renewing;
    if (!this.#held) return;
    try {
      const lease = await this.#readOwn();
      if (lease) await this.#write(lease, { holderIdentity: "" });
    } catch (error) {
      this.#options.onError?.(error);
    }
    this.#held = undefined;
  }

  get #leading(): boolean {
    return !this.#over.signal.aborted && this.#clock.elapsed() < this.#leadingUntil;
  }

  async #claim(informer: Informer<Lease>): Promise<boolean> {
    const { namespace, name, identity, durationMs, onError } = this.#options;
    const lease = informer.get(this.#options);
    const spec = {
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(durationMs / 1000),
      acquireTime: microTime(this.#clock),
      renewTime: microTime(this.#clock),
      leaseTransitions: lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0,
    };
    const annotations = { ...lease?.metadata.annotations, ...this.#options.annotations };
    const metadata = { namespace, name, annotations };
    const manifest = { apiVersion: leases.apiVersion, kind: leases.kind, metadata, spec };
    const sentAt = this.#clock.elapsed();
    try {
      const claimed = lease
        ? this.#write({ ...lease, metadata: { ...lease.metadata, annotations } }, spec)
        : this.#client.create(leases, manifest, this.#bounded());
      this.#extend(await claimed, sentAt);
      return true;
    } catch (error) {
      if (!hasStatus(error, 409)) onError?.(error);
    }
    // The watch may have stalled, and then only a read shows what we were up against.
    await informer.read(this.#options, this.#bounded()).catch((error: unknown) => onError?.(error));
    return false;
  }

  async #keepRenewing(): Promise<void> {
    let failed = false;
    for (;;) {
      await pause(this.#ms(failed ? "retry" : "renewal"), this.#hurry.signal, this.#clock);
      if (!this.#leading) break;
      this.#hurry = new AbortController();
      const wasRead = failed;
      try {
        // A failed write may have landed all the same, or have met someone else's.
        const lease = failed ? await this.#readOwn() : this.#held;
        if (!lease) break;
        if (isOlder(lease.metadata.resourceVersion, this.#held?.metadata.resourceVersion ?? "")) {
          this.#held = lease;
          this.#options.onRestored?.();
        }
        const sentAt = this.#clock.elapsed();
        const renewed = await this.#write(lease, { renewTime: microTime(this.#clock) });
        if (!this.#leading) break;
        this.#extend(renewed, sentAt);
        failed = false;
        for (const resolve of this.#awaitingRenewal.splice(0)) resolve();
      } catch (error) {
        failed = true;
        this.#options.onError?.(error);
        // The Lease is not as we left it, and the sooner we know why, the fewer writes go out meanwhile.
        if (hasStatus(error, 409) && !wasRead) this.#hurry.abort();
      }
    }
    this.#lose();
  }

  /** Counts from when the write was sent: no standby can have started its own count before that. */
  #extend(lease: Lease, sentAt: number): void {
    this.#held = lease;
    this.#leadingUntil = sentAt + this.#ms("leading");
    this.#cancelExpiry?.();
    const remaining = Math.max(0, this.#leadingUntil - this.#clock.elapsed());
    this.#cancelExpiry = this.#clock.after(remaining, () => this.#lose(), { unref: true });
  }

  #lose(): void {
    if (!this.#over.signal.aborted) this.#announceLoss();
    this.#end();
  }

  #end(): void {
    this.#cancelExpiry?.();
    this.#over.abort();
    this.#hurry.abort();
  }

  /** The Lease as it is now, if it is still that of our term. */
  async #readOwn(): Promise<Lease | undefined> {
    const lease = await this.#client.get(leases, this.#options, this.#bounded());
    const { holderIdentity, acquireTime } = lease?.spec ?? {};
    return holderIdentity === this.#options.identity && acquireTime === this.#held?.spec?.acquireTime
      ? lease
      : undefined;
  }

  #write(lease: Lease, change: Lease["spec"]): Promise<Lease> {
    return this.#client.replace(leases, { ...lease, spec: { ...lease.spec, ...change } }, this.#bounded());
  }

  #bounded(): { signal: AbortSignal } {
    return { signal: timeoutSignal(this.#ms("request"), this.#clock) };
  }

  #ms(of: keyof typeof share): number {
    return Math.floor(this.#options.durationMs * share[of]);
  }

  #durationOf({ spec }: Lease): number {
    return spec?.leaseDurationSeconds ? spec.leaseDurationSeconds * 1000 : this.#options.durationMs;
  }
}

/** Leases take exactly six decimal places. */
function microTime(clock: Clock): string {
  return new Date(clock.now()).toISOString().replace("Z", "000Z");
}

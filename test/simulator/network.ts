/** What lies between a process and the API server, and all that can go wrong there. */
import type { Json } from "../support/cluster.js";
import { type ApiServer, refusal } from "./cluster/api-server.js";
import type { Kind } from "./cluster/resources.js";
import type { Process } from "./process.js";
import { NetworkError } from "./product.js";
import type { Random } from "./random.js";
import { MINUTE, type Scheduler, SECOND } from "./scheduler.js";

export const MISHAPS = [
  "slow request",
  "slow reply",
  "lost request",
  "lost reply",
  "late request",
  "refusal",
  "crash at a request",
  "freeze at a request",
] as const;
export type Mishap = (typeof MISHAPS)[number];

/** The faults in force. */
export interface Weather {
  mishap(): Mishap | undefined;
  /** For the next events of a watch. 0 if it keeps up. */
  lagMs(): number;
}

export interface Request {
  readonly verb: "get" | "list" | "watch" | "create" | "update" | "patch" | "delete";
  readonly kind: Kind;
  readonly dryRun?: boolean;
  /** What a create names. */
  readonly metadata?: Json;
  readonly signal?: AbortSignal;
}

export interface OpenWatch {
  /** Ends it with the error. */
  cut(error: Error): void;
  /** It stays connected and carries nothing more. */
  stall(): void;
}

export const FAIR: Weather = { mishap: () => undefined, lagMs: () => 0 };
const TIMEOUT_MS = 30 * SECOND;
const BOOKMARK_MS = MINUTE;

export class Network {
  weather = FAIR;
  readonly watches = new Set<OpenWatch>();
  /** Until when the API server cannot be reached. */
  downUntil = 0;
  /** Until when a webhook denies creating each kind. */
  readonly denials = new Map<string, number>();
  /** Until when a fault may still have a first effect. */
  troubledUntil = 0;

  constructor(
    readonly server: ApiServer,
    private readonly scheduler: Scheduler,
    private readonly random: Random,
    private readonly onMishap: (mishap: Mishap, process: Process, request: Request) => void = () => undefined,
  ) {}

  /** Gives `ms` back. */
  trouble(ms: number): number {
    if (ms > 0) this.troubledUntil = Math.max(this.troubledUntil, this.scheduler.now + ms);
    return ms;
  }

  send<T>(process: Process, request: Request, carryOut: (server: ApiServer) => T): Promise<T> {
    const { random, scheduler } = this;
    const { signal } = request;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (!process.alive) return;
      const mishap = this.weather.mishap();
      if (mishap) this.onMishap(mishap, process, request);
      const sentAt = this.server.etcd.version;
      const fail = (ms: number, error: unknown): void => void process.after(ms, () => reject(error));
      const broken = (): void => fail(this.trouble(random.spread(1, TIMEOUT_MS)), new NetworkError(String(mishap)));
      // Only a request that is held up can outlast its signal.
      if (mishap) signal?.addEventListener("abort", () => reject(signal.reason), { once: true });
      if (mishap === "lost request") return broken();
      if (mishap === "refusal") return fail(1, refusal(random.pick([429, 500, 503]), "Unavailable", "try later"));

      let travelMs = random.between(1, 4);
      if (mishap === "slow request") travelMs = this.trouble(random.spread(20, 4 * SECOND));
      if (mishap === "late request") {
        const givesUpMs = random.spread(1, TIMEOUT_MS);
        fail(givesUpMs, new NetworkError(mishap));
        travelMs = this.trouble(givesUpMs + random.spread(1, MINUTE));
      }
      scheduler.after(travelMs, () => {
        const replyMs = mishap === "slow reply" ? this.trouble(random.spread(20, 8 * SECOND)) : random.between(1, 4);
        const late = mishap === "late request" || (mishap === "slow request" && !process.alive);
        let answer: () => void;
        try {
          this.admit(request);
          const result = carryOut(this.server.as({ author: process.name, sentAt, late }));
          answer = () => resolve(result);
        } catch (error) {
          answer = () => reject(error);
        }
        if (mishap === "lost reply") broken();
        else process.after(replyMs, answer);
      });
      if (mishap === "crash at a request") process.kill();
      if (mishap === "freeze at a request") process.freeze(this.trouble(random.spread(SECOND, 40 * SECOND)));
    });
  }

  /** Delivers events in order, until the watch is cut, stalls or its signal aborts. */
  watch(process: Process, kind: Kind, options: Json, onEvent: (event: Json) => void): Promise<void> {
    const { signal, stallMs = 90 * SECOND } = options;
    return new Promise((resolve, reject) => {
      const pending: Json[] = [];
      let unsubscribe = (): void => undefined;
      let open = true;
      const close = (): void => {
        open = false;
        unsubscribe();
        this.watches.delete(watch);
      };
      const end = (ms: number, settle: () => void): void => {
        close();
        signal?.removeEventListener("abort", abort);
        process.after(ms, settle);
      };
      const abort = (): void => end(0, () => reject(signal.reason));
      const watch: OpenWatch = {
        cut: (error) => end(1, () => reject(error)),
        stall: () => end(this.trouble(stallMs), resolve),
      };
      const deliverSoon = (): void => {
        const lagMs = this.trouble(this.weather.lagMs());
        process.after(lagMs || this.random.between(1, 6), () => {
          if (!open) return;
          for (const event of pending.splice(0, lagMs ? this.random.between(1, pending.length) : Infinity))
            onEvent(event);
          if (pending.length > 0) deliverSoon();
        });
      };
      const push = (event: Json): void => {
        if (!process.alive) close();
        else if (pending.push(event) === 1) deliverSoon();
      };
      const bookmark = (): void => {
        if (!open) return;
        const { version } = this.server.etcd;
        const object = { ...kind, metadata: { namespace: "", resourceVersion: String(version) } };
        if (!process.alive || version >= Number(options.resourceVersion ?? 0)) push({ type: "BOOKMARK", object });
        this.scheduler.after(BOOKMARK_MS, bookmark);
      };
      signal?.throwIfAborted();
      signal?.addEventListener("abort", abort, { once: true });
      this.send(process, { verb: "watch", kind }, (server) => {
        if (!open) return;
        unsubscribe = server.watch(kind, options, push);
        this.watches.add(watch);
        this.scheduler.after(BOOKMARK_MS, bookmark);
      }).catch(watch.cut);
    });
  }

  private admit({ verb, kind }: Request): void {
    const { now } = this.scheduler;
    if (now < this.downUntil) throw new NetworkError("connection refused");
    if (verb === "create" && now < (this.denials.get(kind.kind) ?? 0)) {
      throw refusal(500, "InternalError", "failed calling webhook");
    }
  }
}

import type { Logger } from "pino";
import type { Dialect } from "../dialects/dialect.js";
import type { Api } from "../kube/api.js";
import type { Clock } from "../kube/clock.js";
import type { KubeObject, Resource } from "../kube/objects.js";
import type { WorkResult } from "../kube/work-queue.js";
import type { Standing } from "../model/definition.js";
import type { Instant } from "../model/time.js";
import type { Cache } from "./cache.js";
import type { Harvester } from "./harvester.js";
import type { Keys } from "./keys.js";
import type { Launches } from "./launches.js";
import type { Lines } from "./lines.js";
import type { Observer } from "./observer.js";
import type { Postman } from "./postman.js";
import type { Recorder } from "./recorder.js";
import type { Session } from "./session.js";
import type { Tickets } from "./tickets.js";
import type { Turns } from "./turns.js";
import type { Writer } from "./writer.js";

/** What all dialects share during one term as leader. */
export interface Services {
  readonly client: Api;
  readonly clock: Clock;
  readonly log: Logger;
  readonly keys: Keys;
  readonly tickets: Tickets;
  readonly recorder: Recorder;
  readonly harvester: Harvester;
  readonly observer: Observer;
  readonly postman: Postman;
}

/** What one reconcile works with. */
export interface Context extends Services {
  readonly dialect: Dialect;
  readonly cache: Cache;
  readonly writer: Writer;
  readonly lines: Lines;
  readonly launches: Launches;
  /** For storing outputs, by definition. */
  readonly saves: Turns;
  /** How each definition stood at its last reconcile, by UID. */
  readonly standings: Map<string, Standing>;
  /** Has the object with this key reconciled. */
  readonly wake: (id: string) => void;
  /** Since when the dialect has been served. */
  readonly upSince: Instant;
  /** The object's key in the work queue. */
  readonly id: string;
  readonly session: Session;
}

/** What is done for each object of a resource. */
export interface Reconciler {
  readonly resource: Resource;
  /** At start-up, for all objects before any is reconciled. It writes nothing. */
  restore?(context: Context, object: KubeObject): Promise<void>;
  reconcile(context: Context, object: KubeObject): Promise<WorkResult | undefined>;
}

/** Frees a run's gates, and drops all else that this process keeps for it. */
export function forgetRun(context: Pick<Context, "lines" | "launches" | "harvester">, id: string): void {
  context.lines.leave(id);
  context.launches.drop(id);
  context.harvester.drop(id);
}

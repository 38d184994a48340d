import type { Logger } from "pino";
import { reconcilersOf } from "../controllers/index.js";
import type { Dialect } from "../dialects/contract/dialect.js";
import type { Api } from "../kube/api.js";
import type { Clock } from "../kube/clock.js";
import { hasStatus, messageOf } from "../kube/errors.js";
import type { Resource } from "../kube/objects.js";
import type { Measurement } from "../model/measurement.js";
import { type NotificationSender, OutboxDispatcher } from "../notify/dispatcher.js";
import { Harvester } from "../outputs/harvester.js";
import type { Keys } from "../outputs/keys.js";
import type { Services } from "../runtime/context.js";
import { Controller } from "../runtime/controller.js";
import { EventRecorder } from "../runtime/event-recorder.js";
import { LogicalClock } from "../runtime/logical-clock.js";
import type { Observer } from "../runtime/observer.js";
import { Scope, type ScopeOptions } from "../runtime/scope.js";
import { configSources, dialectSources, fill, type Source } from "../runtime/sources.js";
import { inPlaceOfPredecessor } from "./predecessor.js";

export interface ManagerOptions extends ScopeOptions {
  readonly client: Api;
  readonly clock: Clock;
  readonly log: Logger;
  readonly keys: Keys;
  readonly observer: Observer;
  readonly sender: NotificationSender;
  readonly dialects: readonly Dialect[];
  /** Called for each dialect, once its caches are filled. */
  readonly onServing?: () => void;
  /** Called when a cache finds that etcd was restored. Nothing that this manager knows may be acted on after that. */
  readonly onRestored: () => void;
}

/** Serves from one reading of the cluster. Nothing is listed before it begins, so no cache predates the last leader's writes. */
export class Manager {
  readonly #options: ManagerOptions;
  readonly #scope: Scope;
  readonly #config: readonly Source[];
  readonly #served: readonly { dialect: Dialect; sources: readonly Source[]; controller: Controller }[];

  constructor(options: ManagerOptions) {
    const { client, clock, log, keys, observer, dialects, namespaces, onRestored } = options;
    const recorder = new EventRecorder(client, clock, log);
    const harvester = new Harvester(client, clock, keys);
    const outbox = new OutboxDispatcher(options.sender, clock);
    const services: Services = {
      client,
      clock,
      log,
      keys,
      observer,
      outbox,
      recorder,
      harvester,
      logicalClock: new LogicalClock(clock),
    };
    this.#options = options;
    const common = { clock, onRestored };
    this.#scope = new Scope(client, options, {
      ...common,
      onError: (error) => log.warn({ error: messageOf(error) }, "cannot watch namespaces"),
    });

    const complaint = (resource: Resource): ((error: unknown) => void) => this.#complaint(resource);
    this.#config = configSources(client, dialects, namespaces, complaint, common);
    this.#served = dialects.map((dialect) => {
      const sources = dialectSources(client, dialect, namespaces, complaint, common);
      return {
        dialect,
        sources,
        controller: new Controller(
          services,
          dialect,
          reconcilersOf(dialect),
          [...this.#config, ...sources],
          this.#scope,
        ),
      };
    });
  }

  /** Serves each dialect as soon as it can be, so none holds up another. Rejects if an old operator comes back. */
  async start(signal: AbortSignal): Promise<void> {
    const { client, clock, log, onServing } = this.#options;
    const shared = Promise.all([this.#scope.start(signal), fill(this.#config, signal)]);
    const serving = this.#served.map(({ dialect, sources, controller }) =>
      inPlaceOfPredecessor(client, clock, dialect, log, signal, async () => {
        await Promise.all([shared, fill(sources, signal)]);
        await controller.start();
        onServing?.();
        log.info({ dialect: dialect.name }, "serving");
      }),
    );
    await Promise.all(serving);
  }

  *gauges(): Iterable<Measurement> {
    for (const { controller } of this.#served) yield* controller.gauges();
  }

  async stop(): Promise<void> {
    await Promise.all(this.#served.map(({ controller }) => controller.stop()));
  }

  #complaint({ plural, apiVersion }: Resource): (error: unknown) => void {
    return (error) => {
      const cure = hasStatus(error, 404)
        ? "; install the CRD with `errand crds | kubectl apply --server-side -f -`"
        : "";
      this.#options.log.warn({ error: messageOf(error) }, `cannot watch ${plural} (${apiVersion})${cure}`);
    };
  }
}

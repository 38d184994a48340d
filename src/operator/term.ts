import type { Logger } from "pino";
import type { Dialect } from "../dialects/dialect.js";
import type { Client } from "../kube/client.js";
import type { Clock } from "../kube/clock.js";
import { hasStatus, messageOf } from "../kube/errors.js";
import type { Resource } from "../kube/objects.js";
import type { Measurement } from "../model/measurement.js";
import type { Courier } from "../telemetry/courier.js";
import type { Services } from "./context.js";
import { Controller } from "./controller.js";
import { Harvester } from "./harvester.js";
import { letYoungGenerationGrow } from "./heap.js";
import type { Keys } from "./keys.js";
import type { Observer } from "./observer.js";
import { Postman } from "./postman.js";
import { inPlaceOfPredecessor } from "./predecessor.js";
import { Recorder } from "./recorder.js";
import { Scope, type ScopeOptions } from "./scope.js";
import { configSources, dialectSources, fill, type Source } from "./sources.js";
import { Tickets } from "./tickets.js";

export interface TermOptions extends ScopeOptions {
  readonly client: Client;
  readonly clock: Clock;
  readonly log: Logger;
  readonly keys: Keys;
  readonly observer: Observer;
  readonly courier: Courier;
  readonly dialects: readonly Dialect[];
}

/** One term as leader. Nothing is listed before it begins, so no cache predates the last leader's writes. */
export class Term {
  readonly #client: Client;
  readonly #log: Logger;
  readonly #scope: Scope;
  readonly #config: readonly Source[];
  readonly #served: readonly { dialect: Dialect; sources: readonly Source[]; controller: Controller }[];

  constructor(options: TermOptions) {
    const { client, clock, log, keys, observer, dialects, namespaces } = options;
    const recorder = new Recorder(client, log);
    const harvester = new Harvester(client, keys.privateKey);
    const postman = new Postman(options.courier);
    const services: Services = {
      client,
      clock,
      log,
      keys,
      observer,
      postman,
      recorder,
      harvester,
      tickets: new Tickets(clock),
    };
    this.#client = client;
    this.#log = log;
    this.#scope = new Scope(client, options, (error) =>
      log.warn({ error: messageOf(error) }, "cannot watch namespaces"),
    );

    const complaint = (resource: Resource): ((error: unknown) => void) => this.#complaint(resource);
    this.#config = configSources(client, dialects, namespaces, complaint);
    this.#served = dialects.map((dialect) => {
      const sources = dialectSources(client, dialect, namespaces, complaint);
      return {
        dialect,
        sources,
        controller: new Controller(services, dialect, [...this.#config, ...sources], this.#scope),
      };
    });
  }

  /** Serves each dialect as soon as it can be, so none holds up another. Rejects if an old operator comes back. */
  async start(signal: AbortSignal): Promise<void> {
    const shared = Promise.all([this.#scope.start(signal), fill(this.#config, signal)]);
    const serving = this.#served.map(({ dialect, sources, controller }) =>
      inPlaceOfPredecessor(this.#client, dialect, this.#log, signal, async () => {
        await Promise.all([shared, fill(sources, signal)]);
        await controller.start();
        letYoungGenerationGrow();
        this.#log.info({ dialect: dialect.name }, "serving");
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
      this.#log.warn({ error: messageOf(error) }, `cannot watch ${plural} (${apiVersion})${cure}`);
    };
  }
}

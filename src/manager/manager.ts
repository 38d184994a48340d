import type { Logger } from "pino";
import { errands } from "../api/errand/resources.js";
import type { Archive } from "../controllers/archive.js";
import type { Observer } from "../controllers/context.js";
import { Controller, type Services } from "../controllers/controller.js";
import { ClusterGates } from "../controllers/gate-queues.js";
import { reconcilersOf } from "../controllers/index.js";
import { LogicalClock } from "../controllers/logical-clock.js";
import type { Dialect } from "../dialects/contract/dialect.js";
import { watchesForPolicies } from "../facts/policies.js";
import { onAbort } from "../kube/abort.js";
import type { Api } from "../kube/api.js";
import { type Feed, isRefusal } from "../kube/cache/feed.js";
import type { Clock } from "../kube/clock.js";
import { hasStatus, messageOf } from "../kube/errors.js";
import { namespaces as namespaceResource, type Resource } from "../kube/objects.js";
import type { Pacer } from "../kube/queue/pacer.js";
import type { Measurement } from "../model/measurement.js";
import type { ChannelNames } from "../notify/channel-names.js";
import { type NotificationSender, OutboxDispatcher } from "../notify/dispatcher.js";
import { Harvester } from "../outputs/harvester.js";
import type { Keys } from "../outputs/keys.js";
import { followAvailability } from "../runtime/availability.js";
import { EventRecorder } from "../runtime/event-recorder.js";
import { Scope, type ScopeOptions } from "../runtime/scope.js";
import { configSources, fill, needsOf, type Source, sourcesOf } from "../runtime/sources.js";
import { SET_WATCHES, SetController } from "../sets/controller.js";
import { PolicyFeeds } from "./policies.js";
import { inPlaceOfPredecessor, type PredecessorWatch } from "./predecessor.js";

export interface ManagerOptions extends ScopeOptions {
  readonly client: Api;
  readonly clock: Clock;
  readonly pacer: Pacer;
  readonly log: Logger;
  readonly keys: Keys;
  readonly observer: Observer;
  readonly sender: NotificationSender;
  readonly channels: ChannelNames;
  readonly archive?: Archive;
  readonly systemNamespace: string;
  readonly policies?: "on" | "off";
  readonly sets?: "on" | "off";
  readonly dialects: readonly Dialect[];
  /** Called for each dialect, when it is first served. */
  readonly onServing?: () => void;
  /** Called when a cache finds that etcd was restored. Nothing that this manager knows may be acted on after that. */
  readonly onRestored: () => void;
}

interface Served {
  readonly dialect: Dialect;
  /** Besides those that all dialects share. */
  readonly sources: readonly Source[];
  readonly controller: Controller;
}

interface Startup {
  /** Resolves once the policies are known. */
  readonly listed: Promise<void>;
  /** Called once each part of the scope has been restored or refused. */
  readonly onRestored: () => void;
}

/** Serves from one reading of the cluster. Nothing is listed before it begins, so no cache predates the last leader's writes. */
export class Manager {
  readonly #options: ManagerOptions;
  readonly #scope: Scope;
  readonly #config: readonly Source[];
  readonly #policies: PolicyFeeds;
  readonly #served: readonly Served[];
  readonly #sets: SetController | undefined;

  constructor(options: ManagerOptions) {
    const { client, clock, pacer, log, keys, observer, dialects, namespaces, onRestored } = options;
    const recorder = new EventRecorder(client, clock, log);
    const harvester = new Harvester(client, clock, keys);
    const outbox = new OutboxDispatcher(options.sender, clock);
    const policies = options.policies === "off" ? undefined : dialects.find((it) => it.policies)?.policies;
    const services: Services = {
      client,
      clock,
      pacer,
      log,
      keys,
      observer,
      archive: options.archive,
      policies,
      recorder,
      harvester,
      logicalClock: new LogicalClock(clock),
      clusterGates: new ClusterGates(),
    };
    this.#options = options;
    const onError = (resource: Resource, error: unknown): void => {
      // A refusal lasts, so it is logged once, with the outage that it causes.
      if (!isRefusal(error)) log.warn({ error: messageOf(error) }, cannotWatch(resource));
    };
    const watching = { clock, onRestored, namespaces, onError };
    this.#scope = new Scope(client, options, {
      clock,
      onRestored,
      onError: (error) => onError(namespaceResource, error),
    });
    this.#config = configSources(client, dialects, watching);
    const policySources = sourcesOf(client, policies ? watchesForPolicies(policies) : [], watching);
    this.#policies = new PolicyFeeds(policies, policySources, log);
    this.#served = dialects.map((whole) => {
      const dialect = policies ? whole : { ...whole, policies };
      const sources = sourcesOf(client, dialect.watches, watching);
      return {
        dialect,
        sources,
        controller: new Controller(
          services,
          dialect,
          reconcilersOf(dialect, { ...options, outbox }),
          [...this.#config, ...this.#policies.sources, ...sources],
          this.#scope,
        ),
      };
    });
    const errandSource = this.#served.flatMap(({ sources }) => sources).find(({ resource }) => resource === errands);
    if (options.sets === "on" && errandSource) {
      const sources = sourcesOf(client, SET_WATCHES, watching);
      this.#sets = new SetController(options, sources, errandSource, this.#scope);
    }
  }

  /** Serves each dialect as soon as it can be, so none holds up another. Rejects if an old operator comes back. */
  async start(signal: AbortSignal): Promise<void> {
    const { client, clock, log, channels } = this.#options;
    for (const { controller } of this.#served)
      onAbort(
        signal,
        channels.subscribe(() => controller.reviewDefinitions()),
      );
    const listed = this.#policies.start(signal);
    const serving: Promise<void>[] = [];
    const restored = this.#served.map(
      (served) =>
        new Promise<void>((onRestored) => {
          const serve = (predecessor: PredecessorWatch): Promise<void> =>
            this.#serve(served, predecessor, { listed, onRestored }, signal);
          serving.push(inPlaceOfPredecessor(client, clock, served.dialect, log, signal, serve));
        }),
    );
    const startControllers = async (): Promise<void> => {
      await listed;
      await this.#policies.untilCounted(Promise.all(restored), clock, signal);
      if (!signal.aborted) for (const { controller } of this.#served) controller.start();
    };
    await Promise.all([
      this.#scope.start(signal),
      fill(this.#config, signal),
      startControllers(),
      this.#sets?.start(signal),
      ...serving,
    ]);
  }

  *gauges(): Iterable<Measurement> {
    for (const { controller } of this.#served) yield* controller.gauges();
    yield* this.#policies.gauges();
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#served.map(({ controller }) => controller.stop()), this.#sets?.stop()]);
  }

  /** Serves the dialect in each part of the scope for as long as its caches there can be believed. */
  async #serve(
    { dialect, sources, controller }: Served,
    predecessor: PredecessorWatch,
    { listed, onRestored }: Startup,
    signal: AbortSignal,
  ): Promise<void> {
    const { log, onServing } = this.#options;
    const awaited = new Set(this.#scope.parts);
    const settle = (part: string | undefined): void => {
      if (awaited.delete(part) && awaited.size === 0) onRestored();
    };
    let hasServed = false;
    const follow = async (namespace: string | undefined): Promise<void> => {
      await listed;
      const { required, optional } = needsOf(dialect, [...this.#config, ...sources], namespace);
      const available = (afterOutage: boolean): void => {
        controller.open(namespace);
        settle(namespace);
        if (afterOutage) log.info({ dialect: dialect.name, namespace }, "can watch again");
        if (hasServed) return;
        hasServed = true;
        onServing?.();
        log.info({ dialect: dialect.name }, "serving");
      };
      const refused = (feed: Feed): void => {
        controller.close(namespace);
        settle(namespace);
        log.error(
          { dialect: dialect.name, namespace, error: messageOf(feed.refusal) },
          outage(dialect, namespace, feed),
        );
      };
      return followAvailability(
        { required: [...required, ...this.#scope.feeds, ...predecessor.feeds], optional, recheck: predecessor.recheck },
        { available, refused },
        signal,
      );
    };
    await Promise.all([fill(sources, signal), ...this.#scope.parts.map(follow)]);
  }
}

function cannotWatch({ plural, apiVersion }: Resource): string {
  return `cannot watch ${plural} (${apiVersion})`;
}

function outage({ name, predecessor }: Dialect, namespace: string | undefined, { resource, refusal }: Feed): string {
  const crds = predecessor ? `errand crds --dialects ${name}` : "errand crds";
  const cure = hasStatus(refusal, 404)
    ? `install the CRD with \`${crds} | kubectl apply --server-side -f -\``
    : "allow the operator to list and watch them";
  return `not serving ${name}${namespace ? ` in ${namespace}` : ""}: ${cannotWatch(resource)}; ${cure}`;
}

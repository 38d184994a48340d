import { onAbort } from "../abort.js";
import type { Api, ListOptions } from "../api.js";
import { backoffMs, pause } from "../backoff.js";
import type { Clock } from "../clock.js";
import { hasStatus } from "../errors.js";
import type { KubeObject, Resource } from "../objects.js";
import { isOlder } from "../objects.js";
import { type Feed, type FeedState, isRefusal, type Listing } from "./feed.js";
import type { VersionMerger } from "./version-merger.js";

export interface ReflectorOptions {
  readonly selection: Omit<ListOptions, "signal">;
  readonly stallMs: number | undefined;
  readonly clock: Clock;
  readonly onError: (error: unknown) => void;
  readonly onRestored: () => void;
}

const retries = { firstMs: 100, maxMs: 10_000 };
/** A watch that ends sooner than this counts as a failure, so that a flapping server is not hammered. */
const healthyWatchMs = 1000;

/** Lists and watches one resource, in one namespace or in all, and feeds a merger. */
export class Reflector<T extends KubeObject> implements Feed {
  readonly resource: Resource<T>;
  readonly merger: VersionMerger<T>;
  readonly #client: Api;
  readonly #options: ReflectorOptions;
  /** Ends the present list or watch. If another round follows, it trusts nothing from before. */
  #round = new AbortController();
  /** Ends the wait between two rounds. */
  #backoff = new AbortController();
  #state: FeedState = "pending";
  #refusal: unknown;
  #listing: Listing | undefined;
  readonly #listeners: (() => void)[] = [];

  constructor(client: Api, resource: Resource<T>, merger: VersionMerger<T>, options: ReflectorOptions) {
    this.#client = client;
    this.resource = resource;
    this.merger = merger;
    this.#options = options;
  }

  get state(): FeedState {
    return this.#state;
  }

  get refusal(): unknown {
    return this.#refusal;
  }

  get listing(): Listing | undefined {
    return this.#listing;
  }

  subscribe(listener: () => void): void {
    this.#listeners.push(listener);
  }

  retry(): void {
    if (this.#state !== "refused") return;
    this.#become("pending");
    this.#backoff.abort();
  }

  /** Resolves when `signal` aborts. */
  async run(signal: AbortSignal, onListed: () => void): Promise<void> {
    const { stallMs, onError, clock } = this.#options;
    const stopListening = onAbort(signal, () => {
      this.#round.abort(signal.reason);
      this.#backoff.abort();
    });
    let reached: string | undefined;
    let failures = 0;
    while (!signal.aborted) {
      if (this.#round.signal.aborted) {
        this.merger.rewind();
        reached = undefined;
      }
      const resumable: string | undefined = reached;
      this.#round = new AbortController();
      const selection = { ...this.#options.selection, signal: this.#round.signal };
      let watchingSince = Infinity;
      let cancelRecovery: (() => void) | undefined;
      try {
        // If the check fails we list: a cluster that was restored while it was away may have overtaken our version.
        reached = undefined;
        if (resumable) await this.#checkVersion(selection);
        reached = resumable ?? (await this.#list(selection));
        onListed();
        cancelRecovery = this.#listed();
        watchingSince = clock.elapsed();
        await this.#client.watch(this.resource, { ...selection, resourceVersion: reached, stallMs }, (event) => {
          if (selection.signal.aborted) return;
          this.merger.event(event);
          reached = event.object.metadata.resourceVersion;
        });
      } catch (error) {
        if (cannotResume(error)) reached = undefined;
        else if (!selection.signal.aborted) onError(error);
        if (isRefusal(error)) {
          // A resumed watch would not say when it has caught up.
          reached = undefined;
          this.#refusal = error;
          this.#become("refused", hasStatus(error, 404) ? "absent" : this.#listing);
        }
      }
      cancelRecovery?.();
      failures = clock.elapsed() - watchingSince > healthyWatchMs ? 0 : failures + 1;
      this.#backoff = new AbortController();
      if (!signal.aborted) await pause(backoffMs(retries, failures, clock), this.#backoff.signal, clock);
    }
    stopListening();
  }

  /** Call it on proof that etcd was restored. It has everything listed again, and returns an error to throw. */
  restored(): Error {
    const error = new Error(`${this.resource.plural} are older than they were: etcd was restored from a snapshot`);
    this.#round.abort(error);
    this.#options.onRestored();
    return error;
  }

  /** After a refusal the watch has to last too, or a Role that allows only the list would make the state flap. */
  #listed(): (() => void) | undefined {
    if (this.#refusal === undefined || this.#state === "filled") {
      this.#become("filled", "listed");
      return undefined;
    }
    this.#become("pending", "listed");
    return this.#options.clock.after(healthyWatchMs, () => this.#become("filled"));
  }

  #become(state: FeedState, listing = this.#listing): void {
    if (state === this.#state && listing === this.#listing) return;
    this.#listing = listing;
    this.#state = state;
    for (const listener of this.#listeners) listener();
  }

  /** A watch from a version that the server has yet to reach is not refused: it stays silent. */
  async #checkVersion(selection: ListOptions): Promise<void> {
    const { version } = this.merger.watermark;
    // With a label selector, the server would read on until it found a match.
    const one = { ...selection, labelSelector: undefined, metadataOnly: true, pageSize: 1 };
    for await (const { resourceVersion } of this.#client.pages(this.resource, one)) {
      if (isOlder(resourceVersion, version)) throw this.restored();
      return;
    }
  }

  async #list(selection: ListOptions): Promise<string> {
    const { merger } = this;
    const mark = merger.watermark;
    let version = "";
    for await (const { items, resourceVersion } of this.#client.pages(this.resource, selection)) {
      selection.signal?.throwIfAborted();
      version = resourceVersion;
      if (isOlder(version, mark.version) || items.some((item) => merger.wentBack(item, mark))) throw this.restored();
      merger.page(items, version);
    }
    merger.listed();
    return version;
  }
}

/** The server has dropped the history after our version, or has never reached that version. */
function cannotResume(error: unknown): boolean {
  if (hasStatus(error, 504)) return error.causes.some((cause) => cause.reason === "ResourceVersionTooLarge");
  return hasStatus(error, 410);
}

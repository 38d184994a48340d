import { EventEmitter, once } from "node:events";
import { Informer } from "../src/kube/cache/informer.js";
import type { Client } from "../src/kube/client/client.js";
import { pods, type Resource } from "../src/kube/objects.js";
import type { Json } from "../test/support/cluster.js";

export interface Tally {
  /** When each object first passed the test, in epoch ms and in order. */
  readonly times: readonly number[];
  /** Waits until so many have, and gives the time of the last of them. */
  reach(count: number): Promise<number>;
}

/** Finer than `Date.now()`, and comparable with a schedule. */
export function now(): number {
  return performance.timeOrigin + performance.now();
}

/** A namespace, and the watches by which it is measured. */
export class Space {
  readonly #closed = new AbortController();

  constructor(
    readonly name: string,
    private readonly client: Client,
    private readonly signal: AbortSignal,
  ) {}

  /** Ends its watches, and fails whatever is still being created in it. */
  close(): void {
    this.#closed.abort();
  }

  create(resource: Resource, manifest: Json): Promise<Json> {
    this.#closed.signal.throwIfAborted();
    const { apiVersion, kind } = resource;
    const metadata = { ...manifest.metadata, namespace: this.name };
    return this.client.create(resource, { ...manifest, apiVersion, kind, metadata });
  }

  patch(resource: Resource, name: string, patch: Json): Promise<Json> {
    const subresource = patch.status ? "status" : undefined;
    return this.client.patch(resource, { namespace: this.name, name }, patch, { subresource });
  }

  podsCreated(): Promise<Tally> {
    return this.tally(pods);
  }

  /** Without a test, it counts the objects that exist, and watches only their metadata. */
  async tally(resource: Resource, test?: (object: Json) => boolean): Promise<Tally> {
    const signal = AbortSignal.any([this.signal, this.#closed.signal]);
    const counted = new Set<string>();
    const times: number[] = [];
    const news = new EventEmitter();
    const informer = new Informer(this.client, resource, { namespaces: [this.name], metadataOnly: !test });
    informer.subscribe((_before, object) => {
      if (!object || counted.has(object.metadata.uid) || (test && !test(object))) return;
      counted.add(object.metadata.uid);
      times.push(now());
      news.emit("counted");
    });
    await informer.start(signal);
    return {
      times,
      async reach(count) {
        while (times.length < count) {
          await once(news, "counted", { signal }).catch(() => {
            throw new Error(`saw only ${times.length} of ${count} ${resource.plural}`);
          });
        }
        return times[count - 1];
      },
    };
  }
}

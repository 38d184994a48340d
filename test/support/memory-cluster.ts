/** The operator's caches over objects in memory, for tests that count requests, bytes and work. */
import { createHash } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { systemClock } from "../../src/kube/clock.js";
import { Pacer } from "../../src/kube/queue/pacer.js";
import { Cache } from "../../src/runtime/cache.js";
import { configSources, sourcesOf } from "../../src/runtime/sources.js";
import { TrackedReader } from "../../src/runtime/tracked-reader.js";
import type { Json } from "./cluster.js";

export const digest = (text: string): string => createHash("sha256").update(text).digest("base64url").slice(0, 16);

export function memoryCluster(dialect: Json, clock = systemClock) {
  const objects = new Map<string, Json>();
  const keyOf = ({ kind }: Json, { namespace, name }: Json): string => `${kind} ${namespace}/${name}`;
  const requests = { all: [] as string[], inFlight: 0, mostInFlight: 0 };
  const client: Json = {
    async get(resource: Json, at: Json) {
      requests.all.push(keyOf(resource, at));
      requests.mostInFlight = Math.max(requests.mostInFlight, ++requests.inFlight);
      await nextTurn();
      requests.inFlight--;
      return structuredClone(objects.get(keyOf(resource, at)));
    },
  };
  const onError = (_resource: Json, error: unknown) => {
    throw error;
  };
  const sources = [
    ...configSources(client, [dialect], { onError }),
    ...sourcesOf(client, dialect.watches, { onError }),
  ];
  const woken = new Set<string>();
  const cache = new Cache(client, sources, (reader) => woken.add(reader), new Pacer(clock));
  let version = 0;

  /** Stores an object that the caches have not heard of. */
  function store({ apiVersion, kind }: Json, manifest: Json): Json {
    const { name } = manifest.metadata;
    const given = { namespace: "ns", uid: `uid-${name}`, generation: 1, creationTimestamp: "2020-01-01T00:00:00Z" };
    const metadata = { ...given, ...manifest.metadata, resourceVersion: `${++version}` };
    const object = { ...manifest, apiVersion, kind, metadata };
    objects.set(keyOf(object, metadata), object);
    return object;
  }

  return {
    cache,
    requests,
    woken,
    store,
    put(resource: Json, manifest: Json): Json {
      const object = store(resource, manifest);
      cache.observe(resource, object);
      return object;
    },
    /** One reconcile. */
    async reading<T>(id: string, work: (reader: TrackedReader) => Promise<T>): Promise<T> {
      const reader = new TrackedReader({ cache, keys: { keyId: "key", publicKey: "", digest }, clock }, id, "ns");
      return work(reader).finally(() => reader.end());
    },
  };
}

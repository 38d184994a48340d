/** Objects and a cluster for the pure tests of the QuarksJob dialect. */

import { quarksDialect } from "../../src/dialects/quarks/dialect.js";
import { controllerOf } from "../../src/kube/objects.js";
import { BY_OWNER, type ClusterReader } from "../../src/model/cluster-reader.js";
import { shortHash } from "../../src/model/names.js";
import type { Json } from "./cluster.js";
import { monitored } from "./quarks.js";

export const dialect = quarksDialect({ collectorImage: "errand", monitoredId: "default", mergeWindow: 10_000 });

export const NOW = Date.parse("2030-01-01T12:00:00Z");

export const secondsAgo = (seconds: number): string => new Date(NOW - seconds * 1000).toISOString();

/** A manifest as the API server would give it back. */
export function stored(manifest: Json, fields: Json = {}): Json {
  const given = { namespace: "ns", uid: `uid-${manifest.metadata.name}`, resourceVersion: "1", generation: 1 };
  return {
    ...manifest,
    ...fields,
    metadata: { ...given, creationTimestamp: secondsAgo(9000), ...manifest.metadata, ...fields.metadata },
  };
}

export function clusterOf(manifests: readonly Json[], now = NOW, labels: Json = monitored): ClusterReader {
  const namespace = { kind: "Namespace", metadata: { name: "ns", labels } };
  const objects = [namespace, ...manifests].map((manifest) => stored(manifest));
  const indexes: Json = Object.assign(
    { [BY_OWNER]: { keysOf: (object: Json) => [controllerOf(object)?.uid] } },
    dialect.config?.indexes,
    ...dialect.watches.map((watch) => watch.indexes),
  );
  const cluster: ClusterReader = {
    now,
    keyId: "key",
    publicKey: "public",
    digest: (text) => shortHash(text),
    get: ({ kind }, { name }) => objects.find((it) => it.kind === kind && it.metadata.name === name),
    list: ({ kind }, index, key) => objects.filter((it) => it.kind === kind && indexes[index].keysOf(it).includes(key)),
    extract(resource, at, what, argument) {
      const config = cluster.get(resource, at);
      return config && what.compute(config, argument, cluster.digest);
    },
    derive: (what, at) => what.compute(at, cluster),
    get specs() {
      return cluster;
    },
  };
  return cluster;
}

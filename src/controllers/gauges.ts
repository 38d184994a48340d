import type { KubeObject, Resource } from "../kube/objects.js";
import type { Measurement } from "../model/measurement.js";
import { definitionGauges, runGauges } from "../telemetry/instruments.js";
import type { ReconcileContext } from "./context.js";
import { TrackedReader } from "../runtime/tracked-reader.js";

/** The gauges of one dialect's objects. It reads only what is cached, and wakes nothing. */
export function* gaugesOf(
  {
    dialect: { runs, definitions },
    cache,
    keys,
    clock,
    statuses,
  }: Pick<ReconcileContext, "dialect" | "cache" | "keys" | "clock" | "statuses">,
  isServed: (object: KubeObject) => boolean,
): Iterable<Measurement> {
  const cluster = TrackedReader.glance(cache, keys, clock);
  function* over(resource: Resource, measure: (object: KubeObject) => Measurement[]): Iterable<Measurement> {
    for (const object of cache.informerOf(resource).all()) {
      try {
        if (isServed(object)) yield* measure(object);
      } catch {
        // An object that cannot be read must not spoil the scrape. Its reconcile reports the error.
      }
    }
  }
  yield* over(runs.resource, (object) => {
    const run = runs.read(object, cluster);
    return run ? [...runGauges(object, run), ...(runs.telemetry?.gauges?.(object) ?? [])] : [];
  });
  if (!definitions) return;
  yield* over(definitions.resource, (object) => {
    const standing = statuses.get(object.metadata.uid);
    return standing ? definitionGauges(object, definitions.memory(object, cluster), standing) : [];
  });
}

import type { KubeObject, Resource } from "../kube/objects.js";
import type { Measurement } from "../model/measurement.js";
import { definitionGauges, runGauges } from "../telemetry/instruments.js";
import type { Context } from "./context.js";
import { Session } from "./session.js";

/** The gauges of one dialect's objects. It reads only what is cached, and wakes nothing. */
export function* census(
  {
    dialect: { runs, definitions },
    cache,
    keys,
    clock,
    standings,
  }: Pick<Context, "dialect" | "cache" | "keys" | "clock" | "standings">,
  isServed: (object: KubeObject) => boolean,
): Iterable<Measurement> {
  const world = Session.glance(cache, keys, clock);
  function* over(resource: Resource, gaugesOf: (object: KubeObject) => Measurement[]): Iterable<Measurement> {
    for (const object of cache.informerOf(resource).all()) {
      try {
        if (isServed(object)) yield* gaugesOf(object);
      } catch {
        // An object that cannot be read must not spoil the scrape. Its reconcile reports the error.
      }
    }
  }
  yield* over(runs.resource, (object) => {
    const run = runs.read(object, world);
    return run ? [...runGauges(object, run), ...(runs.gauges?.(object) ?? [])] : [];
  });
  if (!definitions) return;
  yield* over(definitions.resource, (object) => {
    const standing = standings.get(object.metadata.uid);
    return standing ? definitionGauges(object, definitions.memory(object, world), standing) : [];
  });
}

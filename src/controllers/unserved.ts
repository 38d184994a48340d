/** Objects that a controller has in its cache and must leave alone. */
import type { Address, KubeObject, Resource } from "../kube/objects.js";
import { warning } from "../model/event.js";
import { FINALIZER } from "../model/marks.js";
import type { Reason } from "../model/result.js";
import { unsupportedFormat } from "../model/stored/status.js";
import type { ReconcileContext } from "./context.js";

export class Unserved {
  /** The keys in namespaces that were seen to leave the scope. */
  readonly deselected = new Set<string>();
  /** The last version reported of each object whose stored state has a later format, by UID. */
  readonly reported = new Map<string, string>();

  /** Removes our finalizer once, and only where we saw the namespace leave: another install may serve it now. */
  async abandon({ id, cache, writer, inFlight }: ReconcileContext, resource: Resource, at: Address): Promise<void> {
    inFlight.steps.cut();
    inFlight.dryRuns.cut();
    inFlight.release();
    // A write that is under way may yet add the finalizer.
    if (inFlight.writes.underway > 0) return;
    const object = this.deselected.has(id) && cache.get(resource, at);
    if (object && !unsupportedFormat(object)) await writer.dropFinalizer(resource, object, FINALIZER);
    this.deselected.delete(id);
  }

  /** For an object stored in a later format: gives up its place at its gates, and reports each version once. */
  async setAside(context: ReconcileContext, resource: Resource, object: KubeObject, why: Reason): Promise<void> {
    const { id, dialect, reader, inFlight, recorder, log } = context;
    const { uid, resourceVersion } = object.metadata;
    inFlight.release();
    const { definitions } = dialect;
    const isOurs = definitions?.resource !== resource || (await reader.ask((it) => definitions.read(object, it)));
    if (!isOurs || this.reported.get(uid) === resourceVersion) return;
    this.reported.set(uid, resourceVersion);
    log.warn({ object: id, error: why.message }, "cannot read the object's stored state");
    recorder.record(object, [warning(why.reason, why.message)]);
  }
}

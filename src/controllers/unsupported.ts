import type { KubeObject, Resource } from "../kube/objects.js";
import { warning } from "../model/event.js";
import type { Reason } from "../model/result.js";
import { forgetRun, type ReconcileContext } from "./context.js";

/** Objects whose stored state has a later format. No reconciler sees them. */
export class UnsupportedObjects {
  /** The resourceVersion last reported, by UID. */
  readonly #reported = new Map<string, string>();

  /** Gives up the object's place at its gates, where its live pods still count, and reports each version once. */
  async setAside(context: ReconcileContext, resource: Resource, object: KubeObject, why: Reason): Promise<void> {
    const { id, dialect, reader, statuses, recorder, log } = context;
    const { uid, resourceVersion } = object.metadata;
    forgetRun(context, id);
    statuses.delete(uid);
    const { definitions } = dialect;
    const isOurs = definitions?.resource !== resource || (await reader.ask((it) => definitions.read(object, it)));
    if (!isOurs || this.#reported.get(uid) === resourceVersion) return;
    this.#reported.set(uid, resourceVersion);
    log.warn({ object: id, error: why.message }, "cannot read the object's stored state");
    recorder.record(object, [warning(why.reason, why.message)]);
  }

  forget({ metadata }: KubeObject): void {
    this.#reported.delete(metadata.uid);
  }
}

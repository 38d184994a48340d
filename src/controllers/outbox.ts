import type { KubeObject, Resource } from "../kube/objects.js";
import { isRecord } from "../model/json.js";
import { outboxOf } from "../model/outbox.js";
import { unsupportedFormat } from "../model/stored/status.js";
import type { ReconcileContext } from "./context.js";
import { BOOKKEEPING } from "../runtime/writer.js";

/** Has an object's notifications sent, and takes those that are done with out of its status. */
export async function tendOutbox(
  context: ReconcileContext,
  resource: Resource,
  object: KubeObject,
): Promise<undefined> {
  const { outbox, cache, writer } = context;
  outbox.send(context, object);
  if (!outboxOf(object).some((notification) => outbox.isDone(notification))) return undefined;
  // The cached status of a finished run is trimmed, and must not be written back.
  const whole = await cache.read(resource, object.metadata);
  if (!whole || !isRecord(whole.status) || unsupportedFormat(whole)) return undefined;
  const left = outboxOf(whole).filter((notification) => !outbox.isDone(notification));
  await writer.setStatus(resource, whole, { ...whole.status, outbox: left.length > 0 ? left : undefined }, BOOKKEEPING);
  return undefined;
}

import type { Resource } from "../kube/objects.js";
import { isRecord } from "../model/json.js";
import { outboxOf } from "../model/outbox.js";
import { unsupportedFormat } from "../model/stored/status.js";
import type { OutboxDispatcher } from "../notify/dispatcher.js";
import { BOOKKEEPING } from "../runtime/writer.js";
import type { Reconciler } from "./context.js";

/** Has an object's notifications sent, and takes those that are done with out of its status. */
export function outboxReconciler(resource: Resource, outbox: OutboxDispatcher): Reconciler {
  return {
    resource,
    restore: (context, object) => outbox.send(context, object),
    async reconcile(context, object) {
      outbox.send(context, object);
      if (!outboxOf(object).some((notification) => outbox.isDone(notification))) return;
      // The cached status of a finished run is trimmed, and must not be written back.
      const whole = await context.cache.read(resource, object.metadata);
      if (!whole || !isRecord(whole.status) || unsupportedFormat(whole)) return;
      const left = outboxOf(whole).filter((notification) => !outbox.isDone(notification));
      const status = { ...whole.status, outbox: left.length > 0 ? left : undefined };
      await context.writer.setStatus(resource, whole, status, BOOKKEEPING);
    },
  };
}

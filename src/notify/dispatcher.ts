import type { Logger } from "pino";
import type { Clock } from "../kube/clock.js";
import type { KubeObject } from "../kube/objects.js";
import { type Event, warning } from "../model/event.js";
import type { Measurement } from "../model/measurement.js";
import { type Notification, outboxOf } from "../model/outbox.js";
import { MINUTE } from "../model/time.js";
import { notificationsEnded } from "../telemetry/instruments.js";

/** How long we remember having sent a notification. One that is still stored after that is sent again. */
const MEMORY_MS = 10 * MINUTE;
/** For one namespace and channel. Each notification that waits also keeps its run from being pruned. */
const MAX_BACKLOG = 10_000;

/** Delivers one notification, taking namespaces in turn. Resolves when it has arrived, or else with why it was given up. */
export interface NotificationSender {
  deliver(notification: Notification, namespace: string): Promise<string | undefined>;
}

/** The part of a reconcile's context that a delivery reports to. */
interface Reporter {
  readonly id: string;
  readonly log: Logger;
  readonly recorder: { record(object: KubeObject, events: readonly Event[]): void };
  readonly observer: { measured(measurements: readonly Measurement[]): void };
  readonly wake: (id: string) => void;
}

/** Sends what outboxes hold, in the background. An object's notifications to one channel go in order. */
export class OutboxDispatcher {
  readonly #sender: NotificationSender;
  readonly #clock: Clock;
  readonly #deliveries = new Map<string, "sending" | "done">();
  /** The last delivery in each line. */
  readonly #lastInOrder = new Map<string, Promise<void>>();
  /** How many notifications are not done with, by namespace and channel. */
  readonly #backlogs = new Map<string, number>();

  constructor(sender: NotificationSender, clock: Clock) {
    this.#sender = sender;
    this.#clock = clock;
  }

  /** Wakes the object each time one of its notifications is done with. */
  send({ id, log, recorder, observer, wake }: Reporter, object: KubeObject): void {
    for (const notification of outboxOf(object)) {
      if (this.#deliveries.has(notification.id)) continue;
      // A delivery can wait for long, so it keeps neither the reconcile's context nor the whole object.
      this.#enqueue({ id, log, recorder, observer, wake }, identityOf(object), notification);
    }
  }

  /** Delivered, or given up. */
  isDone({ id }: Notification): boolean {
    return this.#deliveries.get(id) === "done";
  }

  #enqueue(reporter: Reporter, object: KubeObject, notification: Notification): void {
    const { namespace, uid } = object.metadata;
    const backlog = `${namespace}/${notification.channel}`;
    if ((this.#backlogs.get(backlog) ?? 0) >= MAX_BACKLOG) {
      this.#report(reporter, object, notification, `${MAX_BACKLOG} of this namespace's notifications wait for it`);
      return;
    }
    this.#deliveries.set(notification.id, "sending");
    this.#count(backlog, 1);
    const line = `${uid}/${notification.channel}`;
    const delivery = (this.#lastInOrder.get(line) ?? Promise.resolve()).then(async () => {
      const failure = await this.#sender
        .deliver(notification, namespace)
        .catch(() => "it cannot be put in an HTTP request");
      this.#count(backlog, -1);
      this.#report(reporter, object, notification, failure);
      if (this.#lastInOrder.get(line) === delivery) this.#lastInOrder.delete(line);
    });
    this.#lastInOrder.set(line, delivery);
  }

  #count(backlog: string, change: 1 | -1): void {
    const count = (this.#backlogs.get(backlog) ?? 0) + change;
    if (count > 0) this.#backlogs.set(backlog, count);
    else this.#backlogs.delete(backlog);
  }

  #report(
    { id, log, recorder, observer, wake }: Reporter,
    object: KubeObject,
    notification: Notification,
    failure: string | undefined,
  ): void {
    observer.measured([notificationsEnded(failure ? "dropped" : "delivered", 1)]);
    if (failure) {
      const { channel, type } = notification;
      log.warn({ object: id, channel, type, error: failure }, "gave up on a notification");
      recorder.record(object, [
        warning("NotificationFailed", `Could not tell channel ${channel} of ${type}: ${failure}`),
      ]);
    }
    this.#finish(notification.id);
    wake(id);
  }

  #finish(id: string): void {
    this.#deliveries.set(id, "done");
    this.#clock.after(MEMORY_MS, () => this.#deliveries.delete(id), { unref: true });
  }
}

function identityOf({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { namespace, name, uid, resourceVersion, creationTimestamp } = metadata;
  return { apiVersion, kind, metadata: { namespace, name, uid, resourceVersion, creationTimestamp } };
}

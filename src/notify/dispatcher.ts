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

export interface DeliveryOptions {
  /** Namespaces take turns at a channel. */
  readonly namespace?: string;
  /** Ends the retries. A try that is under way goes on, so that the newer notification arrives after it. */
  readonly superseded?: AbortSignal;
  /** Hears of each failure once it is plain that the notification will be late. */
  onDelay?(why: string): void;
}

/** `why` never quotes a URL or a reply. */
export type DeliveryOutcome =
  { readonly result: "delivered" | "needless" } | { readonly result: "dropped"; readonly why: string };

export interface NotificationSender {
  deliver(notification: Notification, delivery: DeliveryOptions): Promise<DeliveryOutcome>;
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
  /** The newest delivery of each object to each channel, which the next one waits for. */
  readonly #lastInOrder = new Map<string, { readonly done: Promise<void>; readonly supersede?: AbortController }>();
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

  /** Delivered, superseded or given up. */
  isDone({ id }: Notification): boolean {
    return this.#deliveries.get(id) === "done";
  }

  #enqueue(reporter: Reporter, object: KubeObject, notification: Notification): void {
    const { namespace, uid } = object.metadata;
    const backlog = `${namespace}/${notification.channel}`;
    if ((this.#backlogs.get(backlog) ?? 0) >= MAX_BACKLOG) {
      const why = `${MAX_BACKLOG} of this namespace's notifications wait for it`;
      this.#end(reporter, object, notification, { result: "dropped", why });
      return;
    }
    this.#deliveries.set(notification.id, "sending");
    this.#count(backlog, 1);
    // An Errand that is made again has another UID, and the same incident.
    const order = `${notification.alarm ? notification.source : uid}/${notification.channel}`;
    const earlier = this.#lastInOrder.get(order);
    earlier?.supersede?.abort();
    const supersede = notification.alarm && new AbortController();
    let isReported = false;
    const onDelay = (why: string): void => {
      if (!isReported) report(reporter, object, notification, "delayed", why);
      isReported = true;
    };
    const done = (earlier?.done ?? Promise.resolve()).then(async () => {
      const outcome = await this.#sender
        .deliver(notification, { namespace, superseded: supersede?.signal, onDelay })
        .catch((): DeliveryOutcome => ({ result: "dropped", why: "it cannot be put in a request" }));
      this.#count(backlog, -1);
      this.#end(reporter, object, notification, outcome);
      if (this.#lastInOrder.get(order)?.done === done) this.#lastInOrder.delete(order);
    });
    this.#lastInOrder.set(order, { done, supersede });
  }

  #count(backlog: string, change: 1 | -1): void {
    const count = (this.#backlogs.get(backlog) ?? 0) + change;
    if (count > 0) this.#backlogs.set(backlog, count);
    else this.#backlogs.delete(backlog);
  }

  #end(reporter: Reporter, object: KubeObject, notification: Notification, outcome: DeliveryOutcome): void {
    if (outcome.result === "delivered") reporter.observer.measured([notificationsEnded("delivered", 1)]);
    if (outcome.result === "dropped") report(reporter, object, notification, "dropped", outcome.why);
    this.#deliveries.set(notification.id, "done");
    this.#clock.after(MEMORY_MS, () => this.#deliveries.delete(notification.id), { unref: true });
    reporter.wake(reporter.id);
  }
}

function report(
  { id, log, recorder, observer }: Reporter,
  object: KubeObject,
  { channel, type }: Notification,
  result: "delayed" | "dropped",
  why: string,
): void {
  observer.measured([notificationsEnded(result, 1)]);
  const isFinal = result === "dropped";
  log.warn({ object: id, channel, type, error: why }, isFinal ? "gave up on a notification" : "a notification is late");
  recorder.record(object, [
    isFinal
      ? warning("NotificationFailed", `Could not tell channel ${channel} of ${type}: ${why}`)
      : warning("NotificationDelayed", `Still trying to tell channel ${channel} of ${type}: ${why}`),
  ]);
}

function identityOf({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { namespace, name, uid, resourceVersion, creationTimestamp } = metadata;
  return { apiVersion, kind, metadata: { namespace, name, uid, resourceVersion, creationTimestamp } };
}

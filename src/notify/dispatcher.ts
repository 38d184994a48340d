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

/** Delivers one notification. Resolves when it has arrived, or else with why it was given up. */
export interface NotificationSender {
  deliver(notification: Notification): Promise<string | undefined>;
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

  constructor(sender: NotificationSender, clock: Clock) {
    this.#sender = sender;
    this.#clock = clock;
  }

  /** Wakes the object each time one of its notifications is done with. */
  send(reporter: Reporter, object: KubeObject): void {
    for (const notification of outboxOf(object)) {
      if (this.#deliveries.has(notification.id)) continue;
      this.#deliveries.set(notification.id, "sending");
      const line = `${object.metadata.uid}/${notification.channel}`;
      const delivery = (this.#lastInOrder.get(line) ?? Promise.resolve()).then(async () => {
        await this.#deliver(reporter, object, notification);
        if (this.#lastInOrder.get(line) === delivery) this.#lastInOrder.delete(line);
      });
      this.#lastInOrder.set(line, delivery);
    }
  }

  /** Delivered, or given up. */
  isDone({ id }: Notification): boolean {
    return this.#deliveries.get(id) === "done";
  }

  async #deliver(
    { id, log, recorder, observer, wake }: Reporter,
    object: KubeObject,
    notification: Notification,
  ): Promise<void> {
    const failure = await this.#sender.deliver(notification).catch(() => "it cannot be put in an HTTP request");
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

import type { Logger } from "pino";
import type { Clock } from "../kube/clock.js";
import type { KubeObject } from "../kube/objects.js";
import { warning } from "../model/notice.js";
import { type Letter, outboxOf } from "../model/outbox.js";
import { MINUTE } from "../model/time.js";
import { notificationsEnded } from "../telemetry/instruments.js";
import type { Observer } from "./observer.js";
import type { Recorder } from "./recorder.js";

/** How long we remember having sent a letter. One that is still stored after that is sent again. */
const MEMORY_MS = 10 * MINUTE;

/** Delivers one notification. Resolves when it has arrived, or else with why it was given up. */
export interface Courier {
  deliver(letter: Letter): Promise<string | undefined>;
}

/** The part of a reconcile's context that a delivery reports to. */
interface Sender {
  readonly id: string;
  readonly log: Logger;
  readonly recorder: Recorder;
  readonly observer: Observer;
  readonly wake: (id: string) => void;
}

/** Sends what outboxes hold, in the background. An object's letters to one channel go in order. */
export class Postman {
  readonly #courier: Courier;
  readonly #clock: Clock;
  readonly #letters = new Map<string, "sending" | "done">();
  /** The last delivery in each line. */
  readonly #lines = new Map<string, Promise<void>>();

  constructor(courier: Courier, clock: Clock) {
    this.#courier = courier;
    this.#clock = clock;
  }

  /** Wakes the object each time one of its letters is done with. */
  send(sender: Sender, object: KubeObject): void {
    for (const letter of outboxOf(object)) {
      if (this.#letters.has(letter.id)) continue;
      this.#letters.set(letter.id, "sending");
      const line = `${object.metadata.uid}/${letter.channel}`;
      const delivery = (this.#lines.get(line) ?? Promise.resolve()).then(async () => {
        await this.#deliver(sender, object, letter);
        if (this.#lines.get(line) === delivery) this.#lines.delete(line);
      });
      this.#lines.set(line, delivery);
    }
  }

  /** Delivered, or given up. */
  isDone({ id }: Letter): boolean {
    return this.#letters.get(id) === "done";
  }

  async #deliver({ id, log, recorder, observer, wake }: Sender, object: KubeObject, letter: Letter): Promise<void> {
    const failure = await this.#courier.deliver(letter).catch(() => "it cannot be put in an HTTP request");
    observer.measured([notificationsEnded(failure ? "dropped" : "delivered", 1)]);
    if (failure) {
      const { channel, type } = letter;
      log.warn({ object: id, channel, type, error: failure }, "gave up on a notification");
      recorder.record(object, [
        warning("NotificationFailed", `Could not tell channel ${channel} of ${type}: ${failure}`),
      ]);
    }
    this.#finish(letter.id);
    wake(id);
  }

  #finish(id: string): void {
    this.#letters.set(id, "done");
    this.#clock.after(MEMORY_MS, () => this.#letters.delete(id), { unref: true });
  }
}

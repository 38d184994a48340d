import type { Logger } from "pino";
import { clip } from "../engine/run/progress.js";
import type { Api } from "../kube/api.js";
import type { Clock } from "../kube/clock.js";
import { messageOf } from "../kube/errors.js";
import { type KubeEvent, type KubeObject, events as kubeEvents, type Manifest } from "../kube/objects.js";
import type { Event } from "../model/event.js";
import { shorten } from "../model/names.js";
import { formatSeconds } from "../model/time.js";
import { BOOKKEEPING } from "./writer.js";

const MAX_UNSENT = 5000;

/** Sends Kubernetes events. They are a courtesy: nothing waits for one, and one that fails is dropped. */
export class EventRecorder {
  readonly #client: Api;
  readonly #clock: Clock;
  readonly #log: Logger;
  #unsent = 0;

  constructor(client: Api, clock: Clock, log: Logger) {
    this.#client = client;
    this.#clock = clock;
    this.#log = log;
  }

  record(object: KubeObject, events: readonly Event[]): void {
    for (const event of events) {
      if (this.#unsent >= MAX_UNSENT) return;
      this.#unsent++;
      this.#client
        .create(kubeEvents, eventFor(event.about ?? object, event, this.#clock), BOOKKEEPING)
        .catch((error: unknown) => this.#log.debug({ error: messageOf(error) }, "could not record an event"))
        .finally(() => this.#unsent--);
    }
  }
}

function eventFor({ apiVersion, kind, metadata }: KubeObject, event: Event, clock: Clock): Manifest<KubeEvent> {
  const { namespace, name, uid } = metadata;
  const { type, annotations, component = "errand" } = event;
  const now = formatSeconds(clock.now());
  const noise = Math.floor(clock.random() * 2 ** 24)
    .toString(16)
    .padStart(6, "0");
  // Names in time order keep events of the same second in order.
  const suffix = `${clock.now().toString(16)}${noise}`;
  return {
    apiVersion: "v1",
    kind: "Event",
    metadata: { namespace, name: `${shorten(name, 200)}.${suffix}`, annotations },
    involvedObject: { apiVersion, kind, namespace, name, uid },
    type,
    ...clip(event),
    source: { component },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
}

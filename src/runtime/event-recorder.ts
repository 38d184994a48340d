import type { Logger } from "pino";
import type { Api } from "../kube/api.js";
import type { Clock } from "../kube/clock.js";
import { messageOf } from "../kube/errors.js";
import { type KubeEvent, type KubeObject, events as kubeEvents, type Manifest } from "../kube/objects.js";
import type { Event } from "../model/event.js";
import { memoize } from "../model/memoize.js";
import { shorten } from "../model/names.js";
import { clip } from "../model/result.js";
import { formatSeconds } from "../model/time.js";
import { BOOKKEEPING } from "./writer.js";

const MAX_UNSENT = 5000;
const MAX_REMEMBERED = 10_000;
/** A namespace may have this many whatever the others have, so that a flood drops only its own events. */
const UNSENT_PER_NAMESPACE = 32;

/** Sends Kubernetes events. They are a courtesy: nothing waits for one, and one that fails is dropped. */
export class EventRecorder {
  readonly #unsentIn = new Map<string, number>();
  readonly #lastOf = memoize(MAX_REMEMBERED, (_uid: string): { message?: string } => ({}));
  #unsent = 0;

  constructor(
    private readonly client: Api,
    private readonly clock: Clock,
    private readonly log: Logger,
  ) {}

  record(object: KubeObject, events: readonly Event[]): void {
    const { namespace } = object.metadata;
    for (const event of events) {
      if (this.#unsent >= MAX_UNSENT && (this.#unsentIn.get(namespace) ?? 0) >= UNSENT_PER_NAMESPACE) return;
      this.#count(namespace, 1);
      this.client
        .create(kubeEvents, eventFor(event.about ?? object, event, this.clock), BOOKKEEPING)
        .catch((error: unknown) => this.log.debug({ error: messageOf(error) }, "could not record an event"))
        .finally(() => this.#count(namespace, -1));
    }
  }

  /** A new leader records it once more. */
  recordIfNew(object: KubeObject, event: Event): void {
    const last = this.#lastOf(object.metadata.uid);
    if (last.message !== event.message) this.record(object, [event]);
    last.message = event.message;
  }

  #count(namespace: string, change: 1 | -1): void {
    this.#unsent += change;
    const unsent = (this.#unsentIn.get(namespace) ?? 0) + change;
    if (unsent > 0) this.#unsentIn.set(namespace, unsent);
    else this.#unsentIn.delete(namespace);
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

/** Which reconciles read what, so that a change wakes exactly those. */
export class Dependencies {
  readonly #readers = new Map<string, Set<string>>();
  readonly #reads = new Map<string, readonly string[]>();
  readonly #onUnread: (topic: string) => void;

  constructor(onUnread: (topic: string) => void) {
    this.#onUnread = onUnread;
  }

  /** Takes effect at once, so that a change during the rest of the reconcile is not missed. */
  add(reader: string, topic: string): void {
    const readers = this.#readers.get(topic);
    if (readers) readers.add(reader);
    else this.#readers.set(topic, new Set([reader]));
  }

  /** Ends a reconcile: what its predecessor read and it did not is dropped. */
  settle(reader: string, topics: ReadonlySet<string>): void {
    for (const topic of this.#reads.get(reader) ?? []) {
      const readers = topics.has(topic) ? undefined : this.#readers.get(topic);
      if (!readers?.delete(reader) || readers.size > 0) continue;
      this.#readers.delete(topic);
      this.#onUnread(topic);
    }
    if (topics.size > 0) this.#reads.set(reader, [...topics]);
    else this.#reads.delete(reader);
  }

  readersOf(topic: string): Iterable<string> {
    return this.#readers.get(topic) ?? [];
  }
}

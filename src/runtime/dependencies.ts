/** Which reconciles read what, so that a change wakes exactly those. */
export class Dependencies {
  /** An entry holds its topic, so that all its readers share one copy of that text. */
  readonly #readers = new Map<string, { readonly topic: string; readonly readers: Set<string> }>();
  readonly #reads = new Map<string, readonly string[]>();

  constructor(private readonly onUnread: (topic: string) => void) {}

  /** Takes effect at once, so that a change during the rest of the reconcile is not missed. */
  add(reader: string, topic: string): void {
    const entry = this.#readers.get(topic);
    if (entry) entry.readers.add(reader);
    else this.#readers.set(topic, { topic, readers: new Set([reader]) });
  }

  /** Ends a reconcile: what its predecessor read and it did not is dropped. */
  settle(reader: string, topics: ReadonlySet<string>): void {
    for (const topic of this.readsOf(reader)) {
      const readers = topics.has(topic) ? undefined : this.#readers.get(topic)?.readers;
      if (!readers?.delete(reader) || readers.size > 0) continue;
      this.#readers.delete(topic);
      this.onUnread(topic);
    }
    const reads = [...topics].map((topic) => this.#readers.get(topic)?.topic ?? topic);
    if (reads.length > 0) this.#reads.set(reader, reads);
    else this.#reads.delete(reader);
  }

  readersOf(topic: string): Iterable<string> {
    return this.#readers.get(topic)?.readers ?? [];
  }

  /** In the order in which they were first read. */
  readsOf(reader: string): readonly string[] {
    return this.#reads.get(reader) ?? [];
  }
}

const MAX_ENTRIES = 100_000;

/** Concurrent misses of one key share one call, and a failure is not cached. */
export class TtlCache<T> {
  /** Oldest first, and so in the order in which they expire. */
  readonly #answers = new Map<string, { readonly answer: Promise<T>; readonly until: number }>();

  constructor(private readonly lifeMs: number) {}

  get(key: string, ask: () => Promise<T>, now = performance.now()): Promise<T> {
    const known = this.#answers.get(key);
    if (known && known.until > now) return known.answer;
    for (const [oldest, { until }] of this.#answers) {
      if (until > now && this.#answers.size < MAX_ENTRIES) break;
      this.#answers.delete(oldest);
    }
    const entry = { answer: ask(), until: now + this.lifeMs };
    this.#answers.set(key, entry);
    entry.answer.catch(() => this.#answers.get(key) === entry && this.#answers.delete(key));
    return entry.answer;
  }
}

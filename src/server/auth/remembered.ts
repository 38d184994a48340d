const MOST_KEPT = 100_000;

/** Answers that are good for a while. Those who ask at once share one question, and a failure is not kept. */
export class Remembered<T> {
  /** Oldest first, and so in the order in which they expire. */
  readonly #answers = new Map<string, { readonly answer: Promise<T>; readonly until: number }>();

  constructor(private readonly lifeMs: number) {}

  get(key: string, ask: () => Promise<T>, now = performance.now()): Promise<T> {
    const known = this.#answers.get(key);
    if (known && known.until > now) return known.answer;
    for (const [oldest, { until }] of this.#answers) {
      if (until > now && this.#answers.size < MOST_KEPT) break;
      this.#answers.delete(oldest);
    }
    const entry = { answer: ask(), until: now + this.lifeMs };
    this.#answers.set(key, entry);
    entry.answer.catch(() => this.#answers.get(key) === entry && this.#answers.delete(key));
    return entry.answer;
  }
}

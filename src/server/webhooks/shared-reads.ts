/**
 * Lets those who want the same object at about the same time share one read. None gets an answer that was asked for
 * before it came, so each is as fresh as a read of its own.
 */
export class SharedReads<T> {
  readonly #reads = new Map<string, { readonly current: Promise<T>; next?: Promise<T> }>();

  get(key: string, read: () => Promise<T>): Promise<T> {
    const underWay = this.#reads.get(key);
    if (!underWay) return this.#begin(key, read);
    const again = (): Promise<T> => this.#begin(key, read);
    underWay.next ??= underWay.current.then(again, again);
    return underWay.next;
  }

  #begin(key: string, read: () => Promise<T>): Promise<T> {
    const entry: { current: Promise<T>; next?: Promise<T> } = { current: read() };
    this.#reads.set(key, entry);
    const end = (): unknown => entry.next ?? this.#reads.delete(key);
    entry.current.then(end, end);
    return entry.current;
  }
}

interface Link<T> {
  readonly item: T;
  next: Link<T> | undefined;
}

/** A linked list, because `Array.shift` is linear on long arrays. */
class Fifo<T> {
  #head: Link<T> | undefined;
  #tail: Link<T> | undefined;

  get empty(): boolean {
    return this.#head === undefined;
  }

  push(item: T): void {
    const link: Link<T> = { item, next: undefined };
    if (this.#tail) this.#tail.next = link;
    else this.#head = link;
    this.#tail = link;
  }

  shift(): T | undefined {
    const link = this.#head;
    this.#head = link?.next;
    if (!this.#head) this.#tail = undefined;
    return link?.item;
  }
}

/** First in, first out within a lane, and round-robin across lanes. Every operation is O(1). */
export class FairQueue<T> {
  readonly #lanes = new Map<string, Fifo<T>>();
  readonly #turns = new Fifo<[name: string, items: Fifo<T>]>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  get empty(): boolean {
    return this.#lanes.size === 0;
  }

  push(lane: string, item: T): void {
    let items = this.#lanes.get(lane);
    if (!items) {
      items = new Fifo();
      this.#lanes.set(lane, items);
      this.#turns.push([lane, items]);
    }
    items.push(item);
    this.#size++;
  }

  has(lane: string): boolean {
    return this.#lanes.has(lane);
  }

  shift(): T | undefined {
    for (let turn = this.#turns.shift(); turn; turn = this.#turns.shift()) {
      const [lane, items] = turn;
      if (items.empty) continue;
      const item = this.shiftFrom(lane);
      if (!items.empty) this.#turns.push(turn);
      return item;
    }
    return undefined;
  }

  /** Out of turn. */
  shiftFrom(lane: string): T | undefined {
    const items = this.#lanes.get(lane);
    if (!items) return undefined;
    const item = items.shift();
    this.#size--;
    if (items.empty) this.#lanes.delete(lane);
    return item;
  }
}

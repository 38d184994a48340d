/** As much of a log as is kept: its start and its end. */
export interface Excerpt {
  readonly head: Buffer;
  /** How many bytes are left out between the two. */
  readonly skipped: number;
  readonly tail: Buffer;
}

const MIB = 2 ** 20;

/** Takes a log of any length, in bounded memory. */
export class Excerpter {
  readonly #head: Buffer[] = [];
  readonly #tail: Buffer[] = [];
  #tailBytes = 0;
  #total = 0;

  constructor(private readonly limits = { head: MIB, tail: 4 * MIB }) {}

  add(chunk: Buffer): void {
    const room = Math.max(0, this.limits.head - this.#total);
    this.#total += chunk.length;
    if (room > 0) this.#head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return;
    this.#tail.push(chunk.subarray(room));
    this.#tailBytes += chunk.length - room;
    while (this.#tailBytes - (this.#tail[0]?.length ?? 0) >= this.limits.tail) {
      this.#tailBytes -= this.#tail.shift()?.length ?? 0;
    }
  }

  get excerpt(): Excerpt {
    const [head, tail] = [Buffer.concat(this.#head), Buffer.concat(this.#tail).subarray(-this.limits.tail)];
    return { head, skipped: this.#total - head.length - tail.length, tail };
  }
}

export function linesIn({ head, skipped, tail }: Excerpt): string[] {
  const split = (bytes: Buffer): string[] =>
    bytes.length === 0
      ? []
      : bytes
          .toString()
          .replace(/(\r\n|\r|\n)$/, "")
          .split(/\r\n|\r|\n/);
  if (skipped === 0) return split(Buffer.concat([head, tail]));
  return [...split(head), `… ${skipped} bytes are not in the archive …`, ...split(tail)];
}

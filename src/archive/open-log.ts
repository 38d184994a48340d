/** The log of one start of a container, from its first byte until its run is stored. */
import { type Gap, HEAD_BYTES, TAIL_BYTES } from "./excerpt.js";
import type { FairBudget } from "./fair-budget.js";
import type { LogCursor } from "./log-parser.js";

/** All that is needed to ask for a log, and to name it, once its pod has left the cache. */
export interface LogOrigin {
  readonly attempt: string;
  readonly pod: string;
  readonly podUid: string;
  readonly podCreated: string;
  readonly container: string;
  /** The pod's containers whose logs are kept, in order. */
  readonly containers: readonly string[];
  readonly restart: number;
  readonly mayRestart: boolean;
}

/** Stored with each write of a log, so that the next leader carries on from there. Fields are only added. */
export interface LogState {
  readonly origin: LogOrigin;
  /** How many bytes have been read. */
  readonly size: number;
  readonly position?: LogCursor;
  readonly gaps: readonly Gap[];
  /** Nothing more can be had. */
  readonly isClosed?: boolean;
}

export interface LogPart {
  readonly start: number;
  readonly data: Buffer;
}

/** What the logs of one run have in common. */
export interface LogOwner {
  readonly runUid: string;
  readonly namespace: string;
  readonly memory: FairBudget;
  /** The log has something that the database lacks. */
  onChange(log: OpenLog): void;
}

/** What a part costs besides its data. It matters for a container that prints a few bytes at a time. */
const PART_OVERHEAD = 200;
/** How much may pile up beyond what is kept, before the middle of a log is dropped. */
const SLACK_BYTES = 2 ** 19;
const MAX_GAPS = 100;

export function idOf({ podUid, container, restart }: Pick<LogOrigin, "podUid" | "container" | "restart">): string {
  return `${podUid}/${container}/${restart}`;
}

export class OpenLog {
  #state: LogState;
  #unwritten: LogPart[] = [];
  #cost = 0;
  #trimmedAt = 0;

  constructor(
    readonly owner: LogOwner,
    state: LogState,
  ) {
    this.#state = state;
  }

  get state(): LogState {
    return this.#state;
  }

  /** Of the memory that it holds. */
  get cost(): number {
    return this.#cost;
  }

  append(data: Buffer, position: LogCursor | undefined): void {
    if (data.length === 0) return;
    const start = this.#state.size;
    const size = start + data.length;
    this.#unwritten.push({ start, data });
    this.#cost += data.length + PART_OVERHEAD;
    this.owner.memory.take(this.owner.namespace, data.length + PART_OVERHEAD);
    if (size - this.#trimmedAt > SLACK_BYTES) {
      this.#trimmedAt = size;
      this.#keep((part) => part.start < HEAD_BYTES || part.start + part.data.length > size - TAIL_BYTES);
    }
    this.#change({ size, position });
  }

  /** Something may be missing after what has been read so far. */
  mark(why: string): void {
    const { size: at, gaps } = this.#state;
    // The state must be storable in a database of any encoding.
    const gap = { at, why: why.replace(/[^ -~]/g, "?") };
    this.#change({ gaps: [...gaps.filter((each) => each.at < at).slice(0, MAX_GAPS - 1), gap] });
  }

  close(): void {
    this.#change({ isClosed: true });
  }

  /** The parts that the database lacks, joined where they meet. */
  unwritten(): LogPart[] {
    const spans: { start: number; end: number; chunks: Buffer[] }[] = [];
    for (const { start, data } of this.#unwritten) {
      const last = spans.at(-1);
      if (last?.end === start) {
        last.chunks.push(data);
        last.end += data.length;
      } else spans.push({ start, end: start + data.length, chunks: [data] });
    }
    return spans.map(({ start, chunks }) => ({ start, data: Buffer.concat(chunks) }));
  }

  /** Frees the memory of the bytes before `size`. */
  release(size = Infinity): void {
    this.#keep(({ start }) => start >= size);
  }

  #keep(isKept: (part: LogPart) => boolean): void {
    this.#unwritten = this.#unwritten.filter(isKept);
    const freed = this.#cost - this.#unwritten.reduce((sum, { data }) => sum + data.length + PART_OVERHEAD, 0);
    this.#cost -= freed;
    this.owner.memory.release(this.owner.namespace, freed);
  }

  #change(change: Partial<LogState>): void {
    this.#state = { ...this.#state, ...change };
    this.owner.onChange(this);
  }
}

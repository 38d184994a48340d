/** Reads one reply of the kubelet to a request for a log with `timestamps`, carrying on where the last left off. */
import { SECOND } from "../model/time.js";

/**
 * How far a log has been read: the latest timestamp, and the bytes from the first line that has it. Lines can share a
 * timestamp, end later than they are read, and be a little out of order between stdout and stderr.
 */
export interface LogCursor {
  /** In UTC and of fixed width, so that it sorts as text. */
  readonly time: string;
  readonly bytes: number;
}

const TIMESTAMP = /(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) /y;
const LONGEST_TIMESTAMP = "2030-01-01T00:00:00.000000000+00:00 ".length;
const LONGEST_ERROR = 256;
/** Maps each byte to one character, so binary output passes unharmed. */
const BYTES = "latin1";

/** What to ask for, so that the reply begins before the position. The kubelet takes whole seconds. */
export function sinceTimeOf({ time }: LogCursor): string {
  return `${new Date(Date.parse(time) - SECOND).toISOString().slice(0, 19)}Z`;
}

export class LogParser {
  /** Of the first line that is new. */
  firstTime: string | undefined;
  /** False until the reply has shown the line that was read last. If it never does, the log has been rotated. */
  overlaps = false;
  #time: string;
  #bytes: number;
  /** The bytes from the position's line on that were read before. */
  #repeated: number;
  /** What becomes of the rest of the present line. */
  #line: "new" | "text" | "repeated" | "error" = "new";
  /** The start of a line, too short to tell. */
  #carried = "";
  #error = "";

  constructor(from: LogCursor | undefined) {
    this.#time = from?.time ?? "";
    this.#bytes = from?.bytes ?? 0;
    this.#repeated = this.#bytes;
  }

  get position(): LogCursor | undefined {
    return this.#time ? { time: this.#time, bytes: this.#bytes } : undefined;
  }

  /** Once the status is sent, the kubelet writes its errors into the log. They have no timestamp, and come last. */
  get error(): string {
    return (this.#error + this.#carried).trim();
  }

  /** Gives what the container printed, and was not read before. */
  parse(chunk: Buffer): Buffer {
    const text = this.#carried + chunk.toString(BYTES);
    this.#carried = "";
    let printed = "";
    for (let at = 0; at < text.length; ) {
      const end = text.indexOf("\n", at) + 1 || text.length;
      const isWhole = text[end - 1] === "\n";
      if (this.#line === "new") {
        TIMESTAMP.lastIndex = at;
        const match = TIMESTAMP.exec(text);
        if (!match && !isWhole && end - at < LONGEST_TIMESTAMP) {
          this.#carried = text.slice(at);
          break;
        }
        this.#line = match ? this.#begin(inUtc(match)) : "error";
        at += match?.[0].length ?? 0;
      }
      if (this.#line === "error") this.#error = (this.#error + text.slice(at, end)).slice(0, LONGEST_ERROR);
      if (this.#line === "text") {
        const repeated = Math.min(this.#repeated, end - at);
        this.#repeated -= repeated;
        this.#bytes += end - at - repeated;
        printed += text.slice(at + repeated, end);
      }
      if (isWhole) this.#line = "new";
      at = end;
    }
    return Buffer.from(printed, BYTES);
  }

  #begin(time: string): "text" | "repeated" {
    this.#error = "";
    if (time > this.#time) {
      this.firstTime ??= time;
      [this.#time, this.#bytes, this.#repeated] = [time, 0, 0];
    } else if (this.firstTime === undefined && !this.overlaps) {
      if (time < this.#time) return "repeated";
      this.overlaps = true;
    }
    return "text";
  }
}

function inUtc([, seconds, fraction = "", zone]: RegExpExecArray): string {
  const utc = zone === "Z" ? seconds : new Date(`${seconds}${zone}`).toISOString().slice(0, 19);
  return `${utc}.${fraction.padEnd(9, "0")}Z`;
}

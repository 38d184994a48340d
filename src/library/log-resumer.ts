/**
 * A stream that is opened again starts its logs over, and this drops the lines that were given before. It goes by their
 * times, since after a rotation the kubelet starts at a later line.
 */
import type { LogLine, RunEvent } from "../client/types.js";

/** So many last lines mark the place in a copy that has no times. */
const ANCHOR_LINES = 8;

/** What has been given of one log. */
interface LogPosition {
  lines: number;
  last: string[];
  /** The latest, and how many lines there were from the first that had it. Times can be a little out of order. */
  time: string;
  linesSinceTime: number;
}

/** How far a reopened stream has come towards a log's position. */
interface Catchup {
  /** How many lines to drop from the first that has the position's time. */
  repeats: number;
  hasReachedTime: boolean;
  hasOverlapped: boolean;
}

export class LogResumer {
  readonly #positions = new Map<string, LogPosition>();
  #catchups = new Map<string, Catchup>();
  /** One log of the archive, which has no times. The place in it is looked for once all of it has come. */
  #held: LogLine[] = [];
  #notBefore = "";

  /** Call it for each new stream. Of a log that has given no line yet, those before `notBefore` are dropped. */
  restart(notBefore = ""): void {
    this.#held = [];
    this.#notBefore = notBefore;
    this.#catchups = new Map(
      [...this.#positions].map(([log, { linesSinceTime }]) => [
        log,
        { repeats: linesSinceTime, hasReachedTime: false, hasOverlapped: false },
      ]),
    );
  }

  /** What to pass on for a message. */
  *take(message: RunEvent): Generator<RunEvent> {
    const [held] = this.#held;
    const endsHeld = message.type === "line" ? held && logOf(held) !== logOf(message.line) : message.type === "end";
    if (endsHeld) yield* this.#release();
    if (message.type !== "line") return yield message;
    const { line } = message;
    const [position, catchup] = [this.#positions.get(logOf(line)), this.#catchups.get(logOf(line))];
    if (!position || !catchup) {
      if (position || !line.time || line.time >= this.#notBefore) yield this.#give(line);
    } else if (!line.time || !position.time) this.#held.push(line);
    else if (!isRepeat(line.time, position, catchup)) {
      this.#catchups.delete(logOf(line));
      if (!catchup.hasOverlapped)
        yield warning(line, "was rotated while the connection was lost. Lines may be missing");
      yield this.#give(line);
    }
  }

  *#release(): Generator<RunEvent> {
    const lines = this.#held.splice(0);
    const position = lines[0] && this.#positions.get(logOf(lines[0]));
    if (!lines[0] || !position) return;
    this.#catchups.delete(logOf(lines[0]));
    const { last } = position;
    const endsAt = (end: number): boolean => last.every((text, n) => lines[end - last.length + n]?.text === text);
    const given = endsAt(position.lines) ? position.lines : lines.findIndex((_line, n) => endsAt(n + 1)) + 1;
    if (given === 0) yield warning(lines[0], "starts over, so lines may be repeated");
    for (const line of lines.slice(given)) yield this.#give(line);
  }

  #give(line: LogLine): RunEvent {
    const position = this.#positions.get(logOf(line)) ?? { lines: 0, last: [], time: "", linesSinceTime: 0 };
    this.#positions.set(logOf(line), position);
    if (line.time && line.time > position.time) [position.time, position.linesSinceTime] = [line.time, 0];
    position.lines++;
    position.linesSinceTime++;
    position.last = [...position.last.slice(1 - ANCHOR_LINES), line.text];
    return { type: "line", line };
  }
}

function isRepeat(time: string, position: LogPosition, catchup: Catchup): boolean {
  if (time > position.time) return false;
  catchup.hasOverlapped = true;
  catchup.hasReachedTime ||= time === position.time;
  return !catchup.hasReachedTime || catchup.repeats-- > 0;
}

function logOf({ pod, container, restart }: LogLine): string {
  return [pod, container, restart].join("/");
}

function warning({ pod }: LogLine, what: string): RunEvent {
  return { type: "warning", message: `The log of pod ${pod} ${what}` };
}

/** Splits what the kubelet sends for a log with `timestamps`. */
import type { LogLine } from "./types.js";

export type TimedLine = Pick<LogLine, "text" | "time">;

const TIMESTAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) /;

/** Gives the lines that each chunk completes. A lone carriage return ends a line too, but no timestamp follows it. */
export async function* timedLines(chunks: AsyncIterable<string> | Iterable<string>): AsyncGenerator<TimedLine[]> {
  let [text, lastBreak] = ["", "\n"];
  let time: string | undefined;
  // Most lines share their second with the line before, and converting it is the dearest part.
  let [lastSecond, inUtc] = ["", ""];
  const take = (): TimedLine => {
    const match = lastBreak === "\n" ? TIMESTAMP.exec(text) : null;
    if (!match) return { text, time };
    const second = `${match[1]}${match[3]}`;
    if (second !== lastSecond) [lastSecond, inUtc] = [second, new Date(second).toISOString().slice(0, 19)];
    time = `${inUtc}.${(match[2] ?? "").padEnd(9, "0")}Z`;
    return { text: text.slice(match[0].length), time };
  };
  for await (const chunk of chunks) {
    const lines: TimedLine[] = [];
    for (const piece of chunk.split(/([\r\n])/)) {
      if (piece !== "\r" && piece !== "\n") {
        text += piece;
        continue;
      }
      if (text || lastBreak + piece !== "\r\n") lines.push(take());
      text = "";
      lastBreak = piece;
    }
    yield lines;
  }
  if (text) yield [take()];
}

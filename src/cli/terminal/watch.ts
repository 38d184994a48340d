/** `--watch`: a screen that is drawn again in a terminal, and a stream of changes anywhere else. */
import { once } from "node:events";
import type { View } from "../../client/view.js";
import { hasColour, render, say, styled, type Text, write } from "./print.js";

export type Watched = Pick<View, "problem" | "subscribe">;

const REDRAW_MS = 1000;
const [ENTER, LEAVE] = ["\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"];
const [HOME, CLEAR_LINE, CLEAR_BELOW] = ["\x1b[H", "\x1b[K", "\x1b[J"];

export function isScreen(): boolean {
  return process.stdout.isTTY && process.env.TERM !== "dumb";
}

/** Until the user interrupts. Ages move, so it is drawn each second. */
export async function keepDrawing(view: Watched, draw: () => readonly Text[]): Promise<void> {
  const { stdout } = process;
  const paint = (): void => {
    const [lines, room] = [draw(), (stdout.rows || 24) - 2];
    const more = lines.length > room ? `${lines.length - room} more lines. ` : "";
    const footer = view.problem
      ? styled("red", `Out of date: ${view.problem}`)
      : styled("dim", `${more}Watching. Ctrl-C ends it.`);
    const shown = [...lines.slice(0, room), "", footer].map((line) =>
      render(line, hasColour(stdout), (stdout.columns || 80) - 1),
    );
    stdout.write(HOME + shown.join(`${CLEAR_LINE}\n`) + CLEAR_BELOW);
  };
  const interrupted = interruption();
  await write(ENTER);
  process.once("exit", () => stdout.write(LEAVE));
  const timer = setInterval(paint, REDRAW_MS);
  const unsubscribe = view.subscribe(paint);
  paint();
  await interrupted;
  clearInterval(timer);
  unsubscribe();
}

/** Until the user interrupts, or the reader goes away. Call it before printing, or an early Ctrl-C would kill the process. */
export async function keepStreaming(view: Watched): Promise<void> {
  view.subscribe((event) => {
    if (event.type === "connection") say(event.problem ? `Still trying: ${event.problem}` : "Connected again");
  });
  await Promise.race([interruption(), once(process.stdout, "error")]);
}

function interruption(): Promise<unknown> {
  return Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
}

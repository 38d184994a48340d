import { FIRST_START, startOf } from "../client/log-start.js";
import type { LogLine } from "../client/types.js";
import { print, type Style, say, styled } from "./terminal.js";

const LABEL_STYLES: readonly Style[] = ["cyan", "magenta", "yellow", "blue", "green"];

/** Lines go to standard output. Where a new attempt or a restart begins is said on standard error. */
export function logPrinter(): (line: LogLine) => Promise<void> {
  const lanes = new Map<string, { readonly style: Style; start: string }>();
  return (line) => {
    const { label, text } = line;
    const lane = lanes.get(label) ?? {
      style: LABEL_STYLES[lanes.size % LABEL_STYLES.length] ?? "cyan",
      start: FIRST_START,
    };
    lanes.set(label, lane);
    const start = startOf(line);
    if (start !== lane.start) say(styled("dim", `── ${label ? `${label}, ` : ""}${start} ──`));
    lane.start = start;
    return print([label ? styled(lane.style, `[${label}] `) : "", text]);
  };
}

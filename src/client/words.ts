/** Wording that the command line and the dashboard share. It runs in a browser too. */
import type { Phase } from "../model/run.js";
import { DAY, HOUR, type Instant, MINUTE, SECOND } from "../model/time.js";

const UNITS = [
  ["d", DAY, "h", HOUR],
  ["h", HOUR, "m", MINUTE],
  ["m", MINUTE, "s", SECOND],
] as const;

/** To about two digits: `42s`, `3m20s`, `17h`. */
export function span(ms: number): string {
  for (const [unit, size, smaller, smallerSize] of UNITS) {
    if (ms < size) continue;
    const [whole, rest] = [Math.floor(ms / size), Math.floor((ms % size) / smallerSize)];
    return whole < 10 && rest > 0 ? `${whole}${unit}${rest}${smaller}` : `${whole}${unit}`;
  }
  return `${Math.max(0, Math.floor(ms / SECOND))}s`;
}

/** `5m ago`. A clock that is a little behind the cluster's gives `0s ago`. */
export function ago(time: string, now: Instant): string {
  return `${span(now - Date.parse(time))} ago`;
}

export function ahead(time: string, now: Instant): string {
  return `in ${span(Date.parse(time) - now)}`;
}

/** How long it ran, or has been running. */
export function took({ startTime, finishTime }: { startTime?: string; finishTime?: string }, now: Instant): string {
  if (!startTime) return "";
  const ms = (finishTime ? Date.parse(finishTime) : now) - Date.parse(startTime);
  return finishTime && ms < SECOND ? "<1s" : span(ms);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** `a, b or c`, cut short if it is long. */
export function series(items: readonly string[], conjunction: "and" | "or"): string {
  const shown = items.length > 6 ? [...items.slice(0, 5), `${items.length - 5} more`] : items;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} ${conjunction} ${shown.at(-1)}` : shown.join("");
}

export function sentence(text: string): string {
  return /[.!?:]$/.test(text) ? text : `${text}.`;
}

/** For a row: the first and the last line. A task's error is at the end of what it printed. */
export function gist(text: string): string {
  const lines = text.trim().split("\n");
  return lines.length > 2 ? `${lines[0]?.replace(/ …$/, "")} … ${lines.at(-1)?.trim()}` : text;
}

export const PODS_ARE_GONE = "Some logs are missing, since their pods are gone";

export const ENDINGS = ["Succeeded", "Failed", "Canceled", "Skipped"] as const satisfies readonly Phase[];
export const PHASES = ["Queued", "Pending", "Running", ...ENDINGS] as const satisfies readonly Phase[];

/** Whether some texts hold every word of a search, in any case. */
export function searchFor(query: string): (texts: readonly (string | false | undefined)[]) => boolean {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (texts) => {
    const all = words.length > 0 ? texts.filter(Boolean).join(" ").toLowerCase() : "";
    return words.every((word) => all.includes(word));
  };
}

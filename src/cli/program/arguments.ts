/** Readers of flags. They are loaded for `--help`, so they import nothing heavy. */
import { InvalidArgumentError, Option } from "commander";
import { formatDuration, parseDuration } from "../../model/duration.js";
import { type Instant, isRfc3339, parseTime } from "../../model/time.js";

export type Assignment = readonly [name: string, value: string];

/** RFC 3339 as people type it: the seconds may be left out, and spaces may part the day, the time and the zone. */
const TYPED_TIME = /^([\d-]+)[T ](\d\d:\d\d)(:[\d.]+)? ?(Z|[+-][\d:]+)$/;

/** kubectl takes `-n prod` before the command too. */
export function withCommandFirst(words: readonly string[]): string[] {
  let position = 0;
  for (;;) {
    const word = words[position] ?? "";
    if (/^(-n|--namespace|--context|--kubeconfig)$/.test(word)) position += 2;
    else if (/^(-n.+|-A|--all-namespaces|--(namespace|context|kubeconfig)=.*)$/.test(word)) position += 1;
    else return position < words.length ? [word, ...words.toSpliced(position, 1)] : [...words];
  }
}

export function outputOption(...more: readonly string[]): Option {
  return new Option("-o, --output <format>", "print data in place of text").choices(["json", "yaml", ...more]);
}

export function addAssignment(text: string, earlier: readonly Assignment[] = []): Assignment[] {
  const split = text.indexOf("=");
  if (split < 1) throw new InvalidArgumentError("Write it as NAME=VALUE.");
  const name = text.slice(0, split);
  if (earlier.some(([other]) => other === name)) throw new InvalidArgumentError("Give each parameter once.");
  return [...earlier, [name, text.slice(split + 1)]];
}

/** `--parameter-file`, which is easily taken for `--params-file`. */
export function addFileAssignment(text: string, earlier?: readonly Assignment[]): Assignment[] {
  if (/^[^=]+=./.test(text)) return addAssignment(text, earlier);
  throw new InvalidArgumentError("Write it as NAME=FILE. For a file of names and values, use --params-file.");
}

export function commaSeparated(text: string): string[] {
  return text.split(",").flatMap((item) => item.trim() || []);
}

/** For a list whose absence means something else, such as "all". */
export function atLeastOne(noun: string): (text: string) => string[] {
  return (text) => {
    const items = commaSeparated(text);
    if (items.length === 0) throw new InvalidArgumentError(`Name at least one ${noun}.`);
    return items;
  };
}

export function port(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError("Give a port from 0 to 65535.");
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export function durationOfAtLeast(leastMs: number): (text: string) => number {
  return (text) => {
    const ms = parseDuration(text);
    if (ms === undefined) throw new InvalidArgumentError("Give a duration such as 90s, 10m or 1h30m.");
    if (ms < leastMs) throw new InvalidArgumentError(`Give a duration of at least ${formatDuration(leastMs)}.`);
    return ms;
  };
}

export const duration = durationOfAtLeast(1);

function typedTime(text: string): Instant | undefined {
  const [, day, minute, seconds = ":00", zone] = TYPED_TIME.exec(text.toUpperCase()) ?? [];
  const time = `${day}T${minute}${seconds}${zone}`;
  return isRfc3339(time) ? parseTime(time) : undefined;
}

/** A time with its zone, or a duration from now. A time without a zone could mean the user's or the cluster's. */
export function instant(text: string): Instant {
  const ms = parseDuration(text.replace(/^\+/, ""));
  if (ms !== undefined) return Math.ceil((Date.now() + ms) / 1000) * 1000;
  const at = typedTime(text);
  if (at !== undefined) return at;
  throw new InvalidArgumentError("Give a time with its zone, such as 2027-01-31T09:00Z, or a wait, such as 2h.");
}

export function futureInstant(text: string): Instant {
  const at = instant(text);
  if (at < Date.now()) throw new InvalidArgumentError("That time has passed. Give a later one, or leave it out.");
  return at;
}

/** One end of a past period: a day, whose zone is left to the schedule; a time with its zone; or how long ago. */
export function pastBound(text: string): Instant | { readonly day: string } {
  if (isRfc3339(`${text}T00:00:00Z`)) return { day: text };
  const agoMs = text === "now" ? 0 : parseDuration(text.replace(/^-/, ""));
  const at = agoMs === undefined ? typedTime(text) : Date.now() - agoMs;
  if (at !== undefined) return at;
  throw new InvalidArgumentError(
    "Give a day, such as 2027-01-31; a time with its zone, such as 2027-01-31T09:00Z; or how long ago, such as 7d.",
  );
}

export function pastInstant(text: string): number {
  const ms = parseDuration(text);
  if (ms !== undefined) return Math.max(0, Date.now() - ms);
  // `instant` would read +2h as a time to come.
  if (/^\d{4}-/.test(text)) return instant(text);
  throw new InvalidArgumentError("Give a duration such as 7d, or a time with its zone, such as 2027-01-31T09:00Z.");
}

/** Wording about runs that the command line and the dashboard share. It runs in a browser too. */

import type { RedoChoice } from "../dialects/contract/client-adapter.js";
import { senderOf } from "../model/sender.js";
import type { ShownInput } from "./approval.js";
import type { AttemptSummary, LogLine, Parameter, RunSummary } from "./types.js";
import { series } from "./words.js";

export function listingsOf(input: ShownInput): { title: string; text: string }[] {
  const { kind, name, exists, writers, data = {}, binaryData = {} } = input;
  const title = `${kind} ${name}`;
  if (!exists) return [{ title, text: "It does not exist, and the run will find it empty" }];
  if (kind === "Secret")
    return [{ title, text: `Written by ${writers.length > 0 ? series(writers, "and") : "an errand"}` }];
  const listings = [
    ...Object.entries(data).map(([key, text]) => ({ title: `${title}, key ${key}`, text })),
    ...Object.entries(binaryData).map(([key, text]) => ({ title: `${title}, key ${key}, in base64`, text })),
  ];
  return listings.length > 0 ? listings : [{ title, text: "It has none of the keys that the run reads" }];
}

/** Undefined if each handler that has started says what it undoes. */
export function whyAsked({ handlers }: RedoChoice): string | undefined {
  if (handlers.length === 0) return undefined;
  const subject = handlers.length > 1 ? `Handlers ${series(handlers, "and")} have` : `Handler ${handlers[0]} has`;
  return `${subject} started, and may have taken work back`;
}

export function whatIsUndone({ undone }: RedoChoice): string | undefined {
  return undone.length > 0 ? `Because of what a handler undid, a resume repeats ${series(undone, "and")}` : undefined;
}

/** Names the start of a container that wrote a line, such as "attempt 2, restart 1". */
export function startOf({ attempt, restart }: Pick<LogLine, "attempt" | "restart">): string {
  return `attempt ${attempt}${restart > 0 ? `, restart ${restart}` : ""}`;
}

export const FIRST_START = startOf({ attempt: 1, restart: 0 });

/** Such as `2 (refunds)`. */
export function indexNameOf({ index, key }: Pick<AttemptSummary, "index" | "key">): string {
  return key === undefined ? `${index}` : `${index} (${key})`;
}

/** The operator stores a webhook's run as a request of its sender. */
export function causeNameOf({ cause, requestedBy }: Pick<RunSummary, "cause" | "requestedBy">): string {
  return cause.type === "Manual" && senderOf(requestedBy) !== undefined ? "Webhook" : cause.type;
}

/** For a value that a rerun keeps. Undefined if a new run would get the same. */
export function changedDefaultOf({ default: usual = "", required }: Parameter, value: string): string | undefined {
  if (value === usual || (required && !usual)) return undefined;
  return usual ? `Today's default is ${JSON.stringify(usual)}` : "Today it is empty by default";
}

/** One run and its logs, from the cluster or else from the archive. */

import { linesIn } from "../archive/excerpt.js";
import type { ArchivedRun } from "../archive/history.js";
import { explainError } from "../client/errors.js";
import type { FoundRun, RunLocation } from "../client/find.js";
import { type FollowOptions, followRun, pollRun, watchRun } from "../client/follow.js";
import { isChosen } from "../client/log-sources.js";
import type { Coverage, RunEnd, RunEvent } from "../client/types.js";
import { type Access, type RunName, withoutLogs } from "./access.js";
import { copyOf, originOfLogs } from "./archived-logs.js";
import type { EventFeed, GuardedFeed, Send } from "./feeds.js";
import { locateOrAwait } from "./locate-run.js";

interface FeedOptions extends Omit<FollowOptions, "logs"> {
  /** With `ifAllowed`, someone without the verb `logs` gets the rest. */
  readonly logs: boolean | "ifAllowed";
  readonly longestLine?: number;
}

/** Rejects if there is no such run, and none is due under that name. */
export async function runFeed(access: Access, at: RunName, asked: FeedOptions): Promise<GuardedFeed<RunEvent>> {
  const located = await locateOrAwait(access, at);
  const { owner } = located;
  if (asked.logs === true) await access.require("logs", owner);
  const denial = await access.denial("logs", owner);
  const options = { ...asked, logs: asked.logs !== false && !denial };
  const origin = options.logs && located.kind === "live" ? await originOfLogs(access, located) : {};
  if (origin.failure && asked.logs === true) throw origin.failure;

  const feed: EventFeed<RunEvent> = async (sendAsIs, gone) => {
    let hasSentLines = false;
    const send: Send<RunEvent> = (event) => {
      hasSentLines ||= event.type === "line";
      return sendAsIs(trimmed(event, asked, !denial));
    };
    const fromArchive = async (run: ArchivedRun, { detail = run.detail, archived = true } = {}): Promise<void> => {
      await send({ type: "run", run: detail, archived });
      const coverage = options.logs && !hasSentLines ? await replay(access, run, options, send, gone) : undefined;
      await send({ type: "end", deleted: false, coverage });
    };

    if (located.kind === "awaited") await send({ type: "awaited", definition: owner });
    const warning = denial && asked.logs ? `No logs: ${denial}` : origin.warning;
    if (warning) await send({ type: "warning", message: warning });
    if (located.kind === "archived") return fromArchive(located.run);
    if (located.kind === "awaited" && !options.follow) return send({ type: "end", deleted: false });
    if (located.kind === "live" && origin.archived)
      return fromArchive(origin.archived, { detail: located.detail, archived: false });

    const end = await follow(access, located.kind === "live" ? located.found : located.place, options, send, gone);
    // It may have been pruned between two reads.
    const last = end.deleted && located.kind === "live" && (await copyOf(access, located).catch(() => undefined));
    return last ? fromArchive(last) : send(end);
  };
  return {
    feed: (send, gone) =>
      feed(send, gone).catch((error) => send({ type: "warning", message: explainError(error, access.cluster) })),
    isAllowed: async () => (await access.may("get", owner)) && (!!denial || access.may("logs", owner)),
  };
}

function trimmed(event: RunEvent, { longestLine = Infinity }: FeedOptions, withTails: boolean): RunEvent {
  if (event.type === "run" && !withTails) return { ...event, run: withoutLogs(event.run) };
  if (event.type !== "line" || event.line.text.length <= longestLine) return event;
  return { ...event, line: { ...event.line, text: cutShort(event.line.text, longestLine) } };
}

export function cutShort(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}… (cut short)` : text;
}

async function follow(
  access: Access,
  target: FoundRun | RunLocation,
  options: FollowOptions,
  send: Send<RunEvent>,
  signal: AbortSignal,
): Promise<RunEnd> {
  const { view, shared } = access.backend;
  const cluster = { ...access.cluster, signal };
  const updates = async (place: RunLocation): ReturnType<typeof watchRun> =>
    shared ? pollRun(cluster, place, options.logs, view) : watchRun(cluster, place, options.logs);
  try {
    return await followRun(cluster, target, options, send, updates);
  } catch (error) {
    if (signal.aborted || !options.logs) throw error;
    // Someone who may not see pods can still follow the run.
    await send({ type: "warning", message: explainError(error, access.cluster) });
    return follow(access, target, { ...options, logs: false }, send, signal);
  }
}

async function replay(
  { backend: { history } }: Access,
  run: ArchivedRun,
  options: FollowOptions,
  send: Send<RunEvent>,
  gone: AbortSignal,
): Promise<Coverage> {
  const coverage = { logs: 0, gone: 0, tails: 0 };
  for await (const log of history?.logs(run, (source) => isChosen(options, source)) ?? []) {
    if (gone.aborted) break;
    const { source, incomplete } = log;
    const lines = linesIn(log);
    const isLost = incomplete !== "" && log.head.length + log.tail.length === 0;
    coverage[isLost ? "gone" : "logs"]++;
    if (incomplete)
      await send({ type: "warning", message: `The log of pod ${source.pod} is incomplete: ${incomplete}` });
    if (isLost) continue;
    // As on the cluster, a step that was asked for is not named again.
    const label = options.step === undefined ? source.label : source.label.split("/").slice(1).join("/");
    const first = Math.max(0, lines.length - (options.tail ?? Infinity));
    for (const text of lines.slice(first)) await send({ type: "line", line: { ...source, label, text } });
  }
  return coverage;
}

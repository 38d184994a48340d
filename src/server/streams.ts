/** Server-sent events. Each stream starts from the whole truth, so a page that reconnects has missed nothing. */
import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import { placeOf } from "../client/actions.js";
import type { Cluster } from "../client/cluster.js";
import { explainError } from "../client/errors.js";
import type { FoundRun } from "../client/find.js";
import { followRun } from "../client/follow.js";
import { detailOfRun } from "../client/runs.js";
import type { DefinitionSummary, LogLine, Ref, RunDetail } from "../client/types.js";
import type { View } from "../client/view.js";
import { HEARTBEAT_MS, keyOf, LOG_LINES_KEPT, type OverviewMessage, type RunMessage, type Scope } from "./protocol.js";

const LONGEST_LINE = 8000;

type Send<T> = (message: T) => Promise<void>;

export function streamOverview(c: Context, view: View, scope: Scope): Response {
  return events<OverviewMessage>(c, async (send, gone) => {
    // Changes gather here while a slow page reads, so it costs one entry for each errand at most.
    const touched = new Map<string, Ref>();
    let due = false;
    let wake = (): void => {};
    const unsubscribe = view.subscribe((event) => {
      if (event.type === "changed") for (const ref of event.definitions) touched.set(keyOf(ref), ref);
      due = true;
      wake();
    });
    gone.addEventListener("abort", () => wake());
    try {
      await send({ scope, changed: view.definitions(), removed: [], problem: view.problem });
      while (!gone.aborted) {
        if (!due) await new Promise<void>((resolve) => (wake = resolve));
        const delta = deltaOf(view, touched.values());
        touched.clear();
        due = false;
        await send(delta);
      }
    } finally {
      unsubscribe();
    }
  });
}

function deltaOf(view: View, refs: Iterable<Ref>): OverviewMessage {
  const changed: DefinitionSummary[] = [];
  const removed: Ref[] = [];
  for (const ref of refs) {
    const summary = view.summary(ref);
    if (summary) changed.push(summary);
    else removed.push(ref);
  }
  return { changed, removed, problem: view.problem };
}

export function streamRun(c: Context, cluster: Cluster, found: FoundRun): Response {
  return events<RunMessage>(c, async (send, gone) => {
    const onChange = (run: RunDetail): Promise<void> => send({ type: "run", run, canCancel: found.adapter.can.cancel });
    const onWarning = (message: string): Promise<void> => send({ type: "warning", message });
    const onLine = ({ text, ...source }: LogLine): Promise<void> => {
      const shown = text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}… (cut short)` : text;
      return send({ type: "line", line: { ...source, text: shown } });
    };
    const follow = async (withLogs: boolean): Promise<void> => {
      const logs = withLogs ? { onLine, tail: LOG_LINES_KEPT } : undefined;
      const follower = { onChange, onWarning, logs, exists: true };
      const following = await followRun({ ...cluster, signal: gone }, placeOf(found), follower);
      await send({ type: "end", deleted: !(await following.outcome()) });
    };
    const warn = (error: unknown): Promise<void> => onWarning(explainError(error));

    await onChange(detailOfRun(found.adapter, found.run));
    // Someone who may not see pods can still follow the run.
    await follow(true)
      .catch((error: unknown) => (gone.aborted ? undefined : warn(error).then(() => follow(false))))
      .catch(warn);
  });
}

/** `gone` aborts when the page leaves, or when the work ends. */
function events<T>(c: Context, work: (send: Send<T>, gone: AbortSignal) => Promise<void>): Response {
  return streamSSE(c, async (stream) => {
    const ended = new AbortController();
    stream.onAbort(() => ended.abort());
    const heartbeat = setInterval(() => stream.write(":\n\n"), HEARTBEAT_MS).unref();
    try {
      const send: Send<T> = (message) => stream.writeSSE({ data: JSON.stringify(message) });
      await work(send, AbortSignal.any([ended.signal, c.req.raw.signal]));
    } finally {
      clearInterval(heartbeat);
      ended.abort();
    }
  });
}

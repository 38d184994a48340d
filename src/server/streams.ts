/** What the server tells as it happens: the errands, and one run with its logs. */
import { placeOf, type RunPlace } from "../client/actions.js";
import type { Cluster } from "../client/cluster.js";
import { explainError } from "../client/errors.js";
import { findAwaited, findRun, refTo } from "../client/find.js";
import { followRun } from "../client/follow.js";
import type { LogReader } from "../client/logs.js";
import { detailOfRun } from "../client/runs.js";
import type { DefinitionSummary, LogLine, Ref, RunDetail } from "../client/types.js";
import type { View } from "../client/view.js";
import type { Feed } from "./feeds.js";
import { keyOf, LOG_LINES_KEPT, type OverviewMessage, type RunMessage, type Scope } from "./protocol.js";

const LONGEST_LINE = 8000;

export function overviewFeed(view: View, scope: Scope): Feed<OverviewMessage> {
  return async (send, gone) => {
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
  };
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

/** Rejects if there is no such run, and none is due under that name. */
export async function runFeed(
  cluster: Cluster,
  ref: Ref,
  only: Pick<LogReader, "step" | "index" | "attempt">,
): Promise<Feed<RunMessage>> {
  const { place, first } = await locate(cluster, ref);
  return async (send, gone) => {
    const onChange = (run: RunDetail): Promise<void> => send({ type: "run", run, canCancel: place.adapter.can.cancel });
    const onWarning = (message: string): Promise<void> => send({ type: "warning", message });
    const onLine = ({ text, ...source }: LogLine): Promise<void> => {
      const shown = text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}… (cut short)` : text;
      return send({ type: "line", line: { ...source, text: shown } });
    };
    const follow = async (withLogs: boolean): Promise<void> => {
      const logs = withLogs ? { ...only, onLine, tail: LOG_LINES_KEPT } : undefined;
      const follower = { onChange, onWarning, logs, exists: first.type === "run" };
      const following = await followRun({ ...cluster, signal: gone }, place, follower);
      await send({ type: "end", deleted: !(await following.outcome()) });
    };
    const warn = (error: unknown): Promise<void> => onWarning(explainError(error));

    await send(first);
    // Someone who may not see pods can still follow the run.
    await follow(true)
      .catch((error: unknown) => (gone.aborted ? undefined : warn(error).then(() => follow(false))))
      .catch(warn);
  };
}

/** In this order, a run that is made between the two reads is found by the second. */
async function locate(cluster: Cluster, ref: Ref): Promise<{ place: RunPlace; first: RunMessage }> {
  const awaited = await findAwaited(cluster, ref);
  if (awaited) {
    const { adapter, at } = awaited;
    return { place: { adapter, ref, holder: at }, first: { type: "awaited", definition: refTo(adapter, at) } };
  }
  const found = await findRun(cluster, ref);
  const { adapter, run } = found;
  return {
    place: placeOf(found),
    first: { type: "run", run: detailOfRun(adapter, run), canCancel: adapter.can.cancel },
  };
}

import { useEffect, useRef, useState } from "preact/hooks";
import type { LogLine, Ref, RunDetail, RunEvent } from "../client/types.js";
import { LOG_LINES_KEPT, LONGEST_LOG_LINE } from "../server/protocol.js";
import { type LogParams, logChoice } from "./log-choice.js";
import { type CallError, listen, v1Path } from "./server-link.js";

export interface Line extends LogLine {
  readonly id: number;
}

export interface RunFeed {
  readonly run?: RunDetail;
  /** The definition that has yet to get this run. */
  readonly awaitedBy?: Ref;
  readonly lines: readonly Line[];
  readonly warning?: string;
  /** Nothing more will come. */
  readonly ended?: boolean;
  readonly archived?: boolean;
  readonly deleted?: boolean;
  readonly error?: CallError;
}

const REDRAW_MS = 80;
const LOGS = { logs: "ifAllowed", tail: `${LOG_LINES_KEPT}`, longestLine: `${LONGEST_LOG_LINE}` };

/** A log does not outlast a lost cluster, so it starts again when `reachable` changes. */
export function useRunFeed(at: Ref, asked: LogParams, reachable: boolean): RunFeed {
  const [shown, setShown] = useState<RunFeed>({ lines: [] });
  const latest = useRef(shown);
  const path = v1Path("runs", at, "events", { ...logChoice(asked, shown.run), ...LOGS });
  useEffect(() => {
    let due = false;
    const update = (next: RunFeed): void => {
      latest.current = next;
      if (next.ended) stop();
      if (due) return;
      due = true;
      setTimeout(() => {
        due = false;
        setShown(latest.current);
      }, REDRAW_MS);
    };
    const stop = listen<RunEvent>(path, {
      onMessages: (messages, fresh) => update(withMessages(fresh ? { lines: [] } : latest.current, messages)),
      onError: (error) => update(withError(latest.current, error)),
    });
    return stop;
  }, [path, reachable]);
  return shown;
}

function withError(feed: RunFeed, error: CallError): RunFeed {
  return feed.run && error.status === 404 ? { ...feed, ended: true, deleted: true } : { ...feed, error };
}

function withMessages(before: RunFeed, messages: readonly RunEvent[]): RunFeed {
  const lines = [...before.lines];
  let feed = before;
  for (const message of messages) {
    if (message.type === "line") lines.push({ ...message.line, id: (lines.at(-1)?.id ?? 0) + 1 });
    else if (message.type === "run") feed = { ...feed, run: message.run, archived: message.archived };
    else if (message.type === "awaited") feed = { ...feed, awaitedBy: message.definition };
    else if (message.type === "warning") feed = { ...feed, warning: message.message };
    else feed = { ...feed, ended: true, deleted: message.deleted };
  }
  return { ...feed, lines: lines.slice(-LOG_LINES_KEPT) };
}

/** A run and the end of its log, as they change. */
import { useEffect, useRef, useState } from "preact/hooks";
import type { Ref, RunDetail, RunEvent } from "../client/types.js";
import { LOG_LINES_KEPT, LONGEST_LOG_LINE, type NumberedLine } from "../server/protocol.js";
import { live } from "./live.js";
import { afterError, LOADING, type Loaded, useOutageOf } from "./load.js";
import { type LogParams, logChoice } from "./log-choice.js";
import { listen, v1Path } from "./server-link.js";

export interface RunFeed {
  readonly run?: RunDetail;
  /** The definition that has yet to get this run. */
  readonly awaitedBy?: Ref;
  /** Which log the lines are of. They are numbered as they came. */
  readonly log: string;
  readonly lines: readonly NumberedLine[];
  readonly warning?: string;
  /** Nothing more will come. */
  readonly ended?: boolean;
  readonly archived?: boolean;
  readonly deleted?: boolean;
}

const REDRAW_MS = 80;
const LOGS = { logs: "ifAllowed", tail: `${LOG_LINES_KEPT}`, longestLine: `${LONGEST_LOG_LINE}` };

export function useRunFeed(at: Ref, asked: LogParams): Loaded<RunFeed> {
  const [shown, setShown] = useState<Loaded<RunFeed>>(LOADING);
  const latest = useRef(shown);
  const choice = logChoice(asked, shown.value?.run);
  const log = JSON.stringify(choice);
  // A log does not outlast a lost cluster, so it starts again when that is back.
  const isLive = live.use().outage === undefined;
  useOutageOf(shown);
  useEffect(() => {
    let [due, errand] = [false, latest.current.value?.run?.definition];
    const update = (next: Loaded<RunFeed>): void => {
      latest.current = next;
      errand = next.value?.run?.definition ?? errand;
      if (next.value?.ended && next.state === "live") stop();
      if (due) return;
      due = true;
      setTimeout(() => {
        due = false;
        setShown(latest.current);
      }, REDRAW_MS);
    };
    const stop = listen<RunEvent>(() => v1Path("runs", at, "events", { ...choice, ...LOGS, errand }), {
      onMessages(events, fresh) {
        const { value: before = { log, lines: [] } } = latest.current;
        const { run, awaitedBy } = before;
        update({ state: "live", value: withEvents(fresh ? { run, awaitedBy, log, lines: [] } : before, events) });
      },
      onError(error) {
        const { value } = latest.current;
        const isDeleted = value?.run && error.kind === "absent";
        update(
          isDeleted
            ? { state: "live", value: { ...value, ended: true, deleted: true } }
            : afterError(latest.current, error),
        );
      },
    });
    return stop;
  }, [log, isLive]);
  if (!shown.value || shown.value.log === log) return shown;
  // The lines of the log before must not stand under the labels of this one.
  return { ...shown, value: { ...shown.value, lines: [], warning: undefined, ended: shown.value.deleted } };
}

function withEvents(before: RunFeed, events: readonly RunEvent[]): RunFeed {
  const lines = [...before.lines];
  let feed = before;
  for (const event of events) {
    if (event.type === "line") lines.push({ ...event.line, number: (lines.at(-1)?.number ?? 0) + 1 });
    else if (event.type === "run") feed = { ...feed, run: event.run, archived: event.archived };
    else if (event.type === "awaited") feed = { ...feed, awaitedBy: event.definition };
    else if (event.type === "warning") feed = { ...feed, warning: event.message };
    else feed = { ...feed, ended: true, deleted: event.deleted };
  }
  return { ...feed, lines: lines.slice(-LOG_LINES_KEPT) };
}

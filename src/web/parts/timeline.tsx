import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { indexNameOf } from "../../client/run-words.js";
import type { AttemptSummary, Ref, RunDetail } from "../../client/types.js";
import { count } from "../../client/words.js";
import { SECOND } from "../../model/time.js";
import { pathOf, setQuery } from "../address.js";
import { clock } from "../live.js";
import { attemptsByUrgency } from "../log-choice.js";
import { Badge, LOOKS } from "./status.js";
import { Took } from "./time.js";

const SHOWN_AT_FIRST = 6;

type Bar = (from: string, to: string | undefined) => Record<string, string>;

/** Places bars on a track that runs from `start` to the end of the work, or to now. */
export function useTimeScale(start: number, finishTime: string | undefined): Bar {
  const now = clock.use();
  const end = finishTime ? Date.parse(finishTime) : now;
  const share = (time: string | undefined): number =>
    Math.min(100, Math.max(0, (100 * ((time ? Date.parse(time) : end) - start)) / Math.max(end - start, SECOND)));
  return (from, to) => ({ left: `${share(from)}%`, width: `${Math.max(0, share(to) - share(from))}%` });
}

/** To another run of the same namespace. */
export function RunLink({ near: { dialect, namespace }, name }: { near: Ref; name: string }): JSX.Element {
  return <a href={pathOf("runs", { dialect, namespace, name })}>{name}</a>;
}

/** Each attempt on the run's own time scale: hatched while it was pending, solid while it ran. */
export function Timeline({ run }: { run: RunDetail }): JSX.Element {
  const [all, setAll] = useState(false);
  const { attempts, indexes = 1 } = run;
  const own = attempts.filter(({ resumed }) => !resumed);
  const between = useTimeScale(Math.min(...own.map(({ createTime }) => Date.parse(createTime))), run.finishTime);
  const row = (attempt: AttemptSummary): JSX.Element => {
    const { name, index, number, phase, createTime, startTime, finishTime, message, reason } = attempt;
    return (
      <li key={name} class={LOOKS[phase].tone}>
        <button
          type="button"
          class="link"
          title={`Show the log of ${name}`}
          onClick={() => setQuery({ index: indexes > 1 ? String(index) : "", attempt: String(number) })}
        >
          {indexes > 1 ? `Index ${indexNameOf(attempt)}, attempt ${number}` : `Attempt ${number}`}
        </button>
        <Badge status={phase} />
        <span class="track" aria-hidden="true">
          <i class="pending" style={between(createTime, startTime ?? finishTime)} />
          {startTime && <i style={between(startTime, finishTime)} />}
        </span>
        <Took of={attempt} />
        {attempt.run && (
          <p class="soft">
            Run <RunLink near={run} name={attempt.run} />
          </p>
        )}
        {attempt.resumed && <p class="soft">Taken over from the earlier run</p>}
        {phase !== "Succeeded" && (message ?? reason) && <p class="soft">{message ?? reason}</p>}
      </li>
    );
  };
  const ordered = attemptsByUrgency(run);
  const shown = all ? ordered : indexes > 1 ? ordered.slice(0, SHOWN_AT_FIRST) : ordered.slice(-SHOWN_AT_FIRST);
  return (
    <div class="body">
      <ol class="timeline">{shown.map(row)}</ol>
      {shown.length < attempts.length && (
        <button type="button" onClick={() => setAll(true)}>
          Show all {count(attempts.length, "attempt")}
        </button>
      )}
    </div>
  );
}

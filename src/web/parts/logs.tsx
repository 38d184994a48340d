import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { RunDetail } from "../../client/types.js";
import { LOG_LINES_KEPT } from "../../server/protocol.js";
import type { Line, RunFeed } from "../run-feed.js";
import { Card, Notice } from "./blocks.js";

const NEAR_END_PX = 24;
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours and cursor moves start with one
const TERMINAL_CODES = /\x1b\[[\d;:?]*[a-zA-Z]/g;

export function Logs({ run, feed: { lines, ended, warning } }: { run: RunDetail; feed: RunFeed }): JSX.Element {
  const [wanted, setWanted] = useState("");
  const pane = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) pane.current?.scrollTo(0, pane.current.scrollHeight);
  }, [lines, wanted]);

  const needle = wanted.toLowerCase();
  const shown = needle ? lines.filter(({ label, text }) => `${label} ${text}`.toLowerCase().includes(needle)) : lines;
  const retried = run.attempts.some(({ number }) => number > 1);
  const draw = ({ id, attempt, label, text }: Line, position: number): JSX.Element => (
    <div key={id}>
      {retried && attempt !== shown[position - 1]?.attempt && <p class="divider">Attempt {attempt}</p>}
      {label && <span class="label">[{label}] </span>}
      {text.replace(TERMINAL_CODES, "")}
    </div>
  );
  const filter = (
    <input
      type="search"
      aria-label="Filter lines"
      placeholder="Filter lines"
      value={wanted}
      onInput={(event) => setWanted(event.currentTarget.value)}
    />
  );
  const nothing = ended ? "No log. The run printed nothing, or its pods are gone." : "Waiting for output…";
  return (
    <Card title="Logs" tools={filter}>
      {warning && <Notice tone="warn">{warning}</Notice>}
      {lines.length >= LOG_LINES_KEPT && (
        <Notice tone="plain">
          These are the last {LOG_LINES_KEPT.toLocaleString("en")} lines. For all of them:{" "}
          <code>
            errand logs {run.name} -n {run.namespace}
          </code>
        </Notice>
      )}
      <div
        ref={pane}
        class="log"
        role="log"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          following.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
        }}
      >
        {shown.length > 0 ? shown.map(draw) : <p class="soft">{lines.length > 0 ? "No line matches." : nothing}</p>}
      </div>
    </Card>
  );
}

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { FIRST_START, startOf } from "../../client/run-words.js";
import { withinStep } from "../../client/steps.js";
import type { RunDetail, StepSummary } from "../../client/types.js";
import { LOG_LINES_KEPT } from "../../server/protocol.js";
import { setQuery, useQuery } from "../address.js";
import { ALL_INDEXES, ALL_STEPS, indexesByUrgency, type LogParams, logChoice } from "../log-choice.js";
import type { Line, RunFeed } from "../run-feed.js";
import { Card, Notice } from "./blocks.js";
import { showStep } from "./steps.js";

const NEAR_END_PX = 24;
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours and cursor moves start with one
const TERMINAL_CODES = /\x1b\[[\d;:?]*[a-zA-Z]/g;

export function Logs({ run: whole, feed: { lines, ended, warning } }: { run: RunDetail; feed: RunFeed }): JSX.Element {
  const [wanted, setWanted] = useState("");
  const choice = logChoice(useQuery(), whole);
  const run = withinStep(whole, choice.step);
  const pane = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) pane.current?.scrollTo(0, pane.current.scrollHeight);
  }, [lines, wanted]);

  const needle = wanted.toLowerCase();
  const shown = needle ? lines.filter(({ label, text }) => `${label} ${text}`.toLowerCase().includes(needle)) : lines;
  const isParallel = (run.indexes ?? 1) > 1;
  const restarted =
    lines.some((line) => startOf(line) !== FIRST_START) || run.attempts.some(({ number }) => number > 1);
  // The lines of several indexes mix, so each says where it is from. Otherwise a divider says it once.
  const isMixed = isParallel && !choice.index;
  const starts = new Map<string, string>();
  const draw = (line: Line): JSX.Element => {
    const start = startOf(line);
    const begins = restarted && !isMixed && start !== starts.get(line.label);
    starts.set(line.label, start);
    const label = isMixed ? `index ${line.label}${restarted ? `, ${start}` : ""}` : line.label;
    return (
      <div key={line.id}>
        {begins && <p class="divider">{start}</p>}
        {label && <span class="label">[{label}] </span>}
        {line.text.replace(TERMINAL_CODES, "")}
      </div>
    );
  };
  const tools = (
    <div class="tools">
      {whole.steps && <StepChooser steps={whole.steps} chosen={choice.step} />}
      {!run.steps && <Choosers run={run} choice={choice} />}
      <input
        type="search"
        aria-label="Filter lines"
        placeholder="Filter lines"
        value={wanted}
        onInput={(event) => setWanted(event.currentTarget.value)}
      />
    </div>
  );
  const flags = Object.entries(choice).map(([flag, value]) => (value ? ` --${flag} ${value}` : ""));
  const whyNone = warning ? "No log can be shown." : "No log. Nothing was printed, or the pods are gone.";
  const nothing = ended ? whyNone : "Waiting for output…";
  return (
    <Card title="Logs" tools={tools}>
      {warning && <Notice tone="warn">{warning}</Notice>}
      {lines.length >= LOG_LINES_KEPT && (
        <Notice tone="plain">
          These are the last {LOG_LINES_KEPT.toLocaleString("en")} lines. For all of them:{" "}
          <code>
            errand logs {run.uid ?? run.name} -n {run.namespace}
            {flags}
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

function StepChooser({ steps, chosen }: { steps: readonly StepSummary[]; chosen?: string }): JSX.Element {
  return (
    <select
      aria-label="Step"
      value={chosen ?? ALL_STEPS}
      onChange={({ currentTarget }) => showStep(currentTarget.value)}
    >
      <option value={ALL_STEPS}>All steps</option>
      {steps.map(({ name, phase }) => (
        <option key={name} value={name}>
          {name}: {phase}
        </option>
      ))}
    </select>
  );
}

/** Each is left out when there is nothing to choose. */
function Choosers({ run, choice }: { run: RunDetail; choice: LogParams }): JSX.Element {
  const ofIndex = run.attempts.filter(({ index }) => !choice.index || String(index) === choice.index);
  const numbers = [...new Set(ofIndex.map(({ number }) => number))].sort((a, b) => a - b);
  return (
    <>
      {(run.indexes ?? 1) > 1 && (
        <select
          aria-label="Index"
          value={choice.index ?? ALL_INDEXES}
          onChange={({ currentTarget }) => setQuery({ index: currentTarget.value, attempt: "" })}
        >
          <option value={ALL_INDEXES}>All indexes</option>
          {indexesByUrgency(run).map(({ index, phase }) => (
            <option key={index} value={index}>
              Index {index}: {phase}
            </option>
          ))}
        </select>
      )}
      {(numbers.length > 1 || choice.attempt) && (
        <select
          aria-label="Attempt"
          value={choice.attempt ?? ""}
          onChange={({ currentTarget }) => setQuery({ attempt: currentTarget.value })}
        >
          <option value="">All attempts</option>
          {numbers.map((number) => (
            <option key={number} value={number}>
              Attempt {number}
            </option>
          ))}
        </select>
      )}
    </>
  );
}

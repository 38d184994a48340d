/** A run's log: its end as it grows, and any other part of it, or the lines that match a search, from the server. */
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { FIRST_START, startOf } from "../../client/run-words.js";
import { isTakenOver, withinStep } from "../../client/steps.js";
import type { RunDetail } from "../../client/types.js";
import { SECOND } from "../../model/time.js";
import { LOG_LINES_KEPT, type LogPage, type NumberedLine } from "../../server/protocol.js";
import { pathOf, setQuery, useQuery } from "../address.js";
import { useData } from "../load.js";
import { logChoice } from "../log-choice.js";
import type { RunFeed } from "../run-feed.js";
import { asCallError, type CallError, download, v1Path, withQuery } from "../server-link.js";
import { Card, Failure, NoData, Notice } from "./blocks.js";
import { Search } from "./filters.js";
import { Choosers, StepChooser } from "./log-choosers.js";

const NEAR_END_PX = 24;
/** So many lines are shown before a match that is opened. */
const CONTEXT_LINES = 10;
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours and cursor moves start with one
const TERMINAL_CODES = /\x1b\[[\d;:?]*[a-zA-Z]/g;

export function Logs({ run: whole, feed }: { run: RunDetail; feed: RunFeed }): JSX.Element {
  const query = useQuery();
  const { q = "" } = query;
  const after = /^\d{1,9}$/.test(query.after ?? "") ? query.after : undefined;
  const choice = logChoice(query, whole);
  const run = withinStep(whole, choice.step);
  const isCut = feed.lines.length >= LOG_LINES_KEPT;
  const index = choice.index === undefined ? undefined : Number(choice.index);
  const isPaged = after !== undefined || (q !== "" && isCut) || isTakenOver(whole, { step: choice.step, index });
  const path = isPaged ? withQuery(`${pathOf("runs", whole)}/lines`, { ...choice, q, after }) : undefined;
  const data = useData<LogPage>(path, { version: whole.phase, everyMs: 10 * SECOND, once: feed.ended, isSlow: true });
  const page = isPaged ? data.value : undefined;
  const matches = ({ label, text }: NumberedLine): boolean =>
    `${label} ${text}`.toLowerCase().includes(q.toLowerCase());
  const lines = isPaged ? (page?.lines ?? []) : feed.lines.filter(matches);
  const source = page && page.run !== whole.name ? { ...whole, name: page.run, uid: undefined } : whole;

  const [{ busy, error }, setDownload] = useState<{ busy?: boolean; error?: CallError }>({});
  const save = (): void => {
    const name = [source.name, choice.step, choice.index].filter(Boolean).join("-");
    setDownload({ busy: true });
    download(v1Path("runs", source, "logs", { ...choice }), `${name}.log`).then(
      () => setDownload({}),
      (thrown: unknown) => setDownload({ error: asCallError(thrown) }),
    );
  };
  const tools = (
    <div class="tools">
      {whole.steps && <StepChooser steps={whole.steps} chosen={choice.step} />}
      {!run.steps && <Choosers run={run} choice={choice} />}
      <Search label="Search the log" />
      {(lines.length > 0 || feed.lines.length > 0) && (
        <button type="button" disabled={busy} onClick={save}>
          Download
        </button>
      )}
    </div>
  );
  const warning = isPaged ? page?.warnings.at(-1) : feed.warning;
  const whyNone = warning ? "No log can be shown." : "No log. Nothing was printed, or the pods are gone.";
  const callsErrand = whole.steps?.some(({ name, errand }) => errand && name === (choice.step ?? name));
  const isSearched = q !== "" && (isPaged || feed.lines.length > 0);
  const nothing = isSearched
    ? "No line matches."
    : callsErrand
      ? "No lines here. A run that a step calls has its log on its own page."
      : after
        ? "No more lines."
        : feed.ended || isPaged
          ? whyNone
          : "Waiting for output…";
  return (
    <Card title="Logs" tools={tools}>
      <Failure error={error} />
      {warning && <Notice tone="warn">{warning}</Notice>}
      {source !== whole && (
        <Notice tone="plain">
          This was taken over, so the log is that of <a href={pathOf("runs", source)}>{source.name}</a>.
        </Notice>
      )}
      {(isCut || page?.hasMore || after) && (!isPaged || page) && (
        <Pager page={page} after={Number(after ?? 0)} q={q} />
      )}
      {isPaged && !page ? (
        <NoData of={data} />
      ) : (
        <Lines
          key={path}
          run={run}
          lines={lines}
          isMixed={!choice.index}
          follows={!isPaged}
          hasLinks={isPaged && q !== ""}
        >
          {nothing}
        </Lines>
      )}
    </Card>
  );
}

/** Without a page, the end of the log is shown. */
function Pager({ page, after, q }: { page?: LogPage; after: number; q: string }): JSX.Element {
  const [first, last] = [page?.lines[0]?.number ?? after, page?.lines.at(-1)?.number ?? after];
  const [from, to, shown] = [first, last, page?.lines.length ?? LOG_LINES_KEPT].map((it) => it.toLocaleString("en"));
  const found =
    after > 0 || page?.hasMore ? `Matches in lines ${from} to ${to}: ${shown}.` : `Matches in the whole log: ${shown}.`;
  const turn = (label: string, to: number | ""): JSX.Element => (
    <button type="button" class="link" onClick={() => setQuery({ after: `${to}` })}>
      {label}
    </button>
  );
  return (
    <Notice tone="plain">
      <span class="tools">
        {!page ? `These are the last ${shown} lines.` : q ? found : `Lines ${from} to ${to}.`}
        {(!page || after > 0) && turn("From the start", 0)}
        {after > 0 && !q && turn("Earlier", Math.max(0, after - LOG_LINES_KEPT))}
        {page?.hasMore && turn("Later", last)}
        {page && !q && turn("To the end", "")}
      </span>
    </Notice>
  );
}

interface LinesProps {
  readonly run: RunDetail;
  readonly lines: readonly NumberedLine[];
  /** They are of all indexes. */
  readonly isMixed: boolean;
  /** It stays scrolled to the end, until the reader scrolls away. */
  readonly follows: boolean;
  /** Each line's number leads to its place in the log. */
  readonly hasLinks: boolean;
  /** What to say if there are none. */
  readonly children: string;
}

function Lines({ run, lines, isMixed, follows, hasLinks, children }: LinesProps): JSX.Element {
  const pane = useRef<HTMLDivElement>(null);
  const following = useRef(follows);
  useLayoutEffect(() => {
    if (following.current) pane.current?.scrollTo(0, pane.current.scrollHeight);
  }, [lines.at(-1), lines.length]);

  const restarted =
    lines.some((line) => startOf(line) !== FIRST_START) || run.attempts.some(({ number }) => number > 1);
  // The lines of several indexes mix, so each says where it is from. Otherwise a divider says it once.
  const namesIndex = isMixed && (run.indexes ?? 1) > 1;
  const starts = new Map<string, string>();
  const draw = (line: NumberedLine): JSX.Element => {
    const start = startOf(line);
    const begins = restarted && !namesIndex && start !== starts.get(line.label);
    starts.set(line.label, start);
    const label = namesIndex ? `index ${line.label}${restarted ? `, ${start}` : ""}` : line.label;
    const open = (): void => setQuery({ q: "", after: `${Math.max(0, line.number - 1 - CONTEXT_LINES)}` });
    return (
      <div key={line.number}>
        {begins && <p class="divider">{start}</p>}
        {hasLinks && (
          <button type="button" class="link" title="Show the lines around it" onClick={open}>
            {line.number}
          </button>
        )}
        {label && <span class="label">[{label}] </span>}
        {line.text.replace(TERMINAL_CODES, "")}
      </div>
    );
  };
  return (
    <div
      ref={pane}
      class="log"
      role="log"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        following.current = follows && scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
      }}
    >
      {lines.length > 0 ? lines.map(draw) : <p class="soft">{children}</p>}
    </div>
  );
}

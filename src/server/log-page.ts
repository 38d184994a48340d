/** A stretch of a run's whole log, or of its lines that hold some text. */
import { NotFound } from "../client/errors.js";
import type { Name } from "../client/find.js";
import type { LogChoice } from "../client/log-sources.js";
import { isTakenOver } from "../client/steps.js";
import type { RunDetail } from "../client/types.js";
import type { Access } from "./access.js";
import { locateRun } from "./locate-run.js";
import { LOG_LINES_KEPT, LONGEST_LOG_LINE, type LogPage, type NumberedLine } from "./protocol.js";
import { HttpError } from "./refusal.js";
import { cutShort, runFeed } from "./run-feed.js";

interface LogPageQuery extends LogChoice {
  readonly q?: string;
  /** How many lines to pass over. */
  readonly after?: number;
}

export async function logPage(access: Access, at: Name, query: LogPageQuery, left: AbortSignal): Promise<LogPage> {
  const { q = "", after = 0, ...choice } = query;
  const run = await runWithLog(access, at, choice);
  const { feed } = await runFeed(
    access,
    { ...run, name: run.uid ?? run.name },
    { ...choice, logs: true, follow: false },
  );
  const [lines, warnings, wanted]: [NumberedLine[], string[], string] = [[], [], q.toLowerCase()];
  const full = new AbortController();
  let [number, hasEnded] = [0, false];
  await feed(
    (event) => {
      if (full.signal.aborted) return;
      hasEnded ||= event.type === "end";
      if (event.type === "warning") warnings.push(event.message);
      if (event.type !== "line" || ++number <= after) return;
      const { line } = event;
      if (wanted && !`${line.label} ${line.text}`.toLowerCase().includes(wanted)) return;
      if (lines.length === LOG_LINES_KEPT) full.abort();
      else lines.push({ ...line, text: cutShort(line.text, LONGEST_LOG_LINE), number });
    },
    AbortSignal.any([left, full.signal]),
  );
  // "No line matches" would be untrue of a log that was not read to its end.
  if (!hasEnded && !full.signal.aborted) throw new HttpError(503, warnings.at(-1) ?? "the log could not be read");
  return { run: run.name, lines, hasMore: full.signal.aborted, warnings };
}

/** The run itself or, for work that it took over, the earlier run that did it. */
async function runWithLog(access: Access, at: Name, choice: LogChoice): Promise<RunDetail> {
  let run = (await locateRun(access, at)).detail;
  for (const seen = new Set<string>(); run.resumes && isTakenOver(run, choice) && !seen.has(run.name); ) {
    const name = run.resumes;
    seen.add(run.name);
    const earlier = await locateRun(access, { ...at, name }).catch((error: unknown) => {
      throw error instanceof NotFound
        ? new NotFound(`this was done by run ${name}, which is gone with its log`)
        : error;
    });
    run = earlier.detail;
  }
  return run;
}

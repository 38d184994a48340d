import type { Phase, RunSummary } from "../../client/types.js";
import { formatOptional, type Instant } from "../../model/time.js";
import { serverLink, UNTIL_DONE } from "../connect/link.js";
import { EXIT, type ExitCode, type LookFlags } from "../program/command.js";
import { runTable } from "../render/lists.js";
import { printData } from "../terminal/data.js";
import { printLines, say, styled } from "../terminal/print.js";

export interface HistoryFlags extends LookFlags {
  readonly since?: Instant;
  readonly phase?: Phase;
  readonly by?: string;
  readonly search?: string;
  readonly limit: number;
}

const LONGEST_PAGE = 1000;

export async function history(errand: string | undefined, flags: HistoryFlags): Promise<ExitCode> {
  const { allNamespaces, phase, by, search: q, limit, output } = flags;
  const link = await serverLink(flags);
  const namespace = allNamespaces ? undefined : link.namespace;
  const query = { namespace, errand, phase, by, q, since: formatOptional(flags.since) };
  const runs: RunSummary[] = [];
  let after: string | undefined;
  do {
    const page = await link.history(
      { ...query, after, limit: Math.min(LONGEST_PAGE, limit - runs.length) },
      UNTIL_DONE,
    );
    runs.push(...page.runs);
    after = page.next;
  } while (after && runs.length < limit);

  if (output) await printData(runs, output);
  else if (runs.length === 0)
    say(`The archive has no such run${namespace ? ` in namespace ${namespace}` : ""} that you may see`);
  else await printLines(runTable(runs, allNamespaces ? "cluster" : errand ? "definition" : "namespace", Date.now()));
  if (after) say(styled("dim", `These are the latest ${limit}. For more, raise --limit`));
  return EXIT.success;
}

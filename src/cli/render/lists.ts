import { causeNameOf } from "../../client/run-words.js";
import { skippedSteps } from "../../client/steps.js";
import { type DefinitionSummary, keyOf, type RunDetail, type RunSummary, type Triggers } from "../../client/types.js";
import { ago, ahead, gist, span, took } from "../../client/words.js";
import { AWAITING_APPROVAL } from "../../model/approval.js";
import type { Instant } from "../../model/time.js";
import { styled, type Text } from "../terminal/print.js";
import { strip, word } from "./marks.js";
import { type Column, table } from "./table.js";

type Named = Pick<RunSummary, "namespace" | "kind" | "name">;

/** The kind shows only where it tells rows apart. */
export function nameColumns(items: readonly Named[], withNamespace: boolean): Column<Named>[] {
  const mixed = items.some(({ kind }) => kind !== items[0]?.kind);
  return [
    { title: "NAMESPACE", optional: true, cell: ({ namespace }) => (withNamespace ? namespace : undefined) },
    { title: "NAME", cell: ({ name }) => name },
    { title: "KIND", optional: true, cell: ({ kind }) => (mixed ? kind : undefined) },
  ];
}

export function definitionTable(items: readonly DefinitionSummary[], withNamespace: boolean, now: Instant): Text[] {
  const columns: Column<DefinitionSummary>[] = [
    ...nameColumns(items, withNamespace),
    { title: "STATE", cell: ({ state }) => word(state) },
    { title: "RECENT", cell: ({ recent }) => strip(recent) },
    {
      title: "LAST RUN",
      cell({ lastRun }) {
        const time = lastRun?.startTime ?? lastRun?.finishTime;
        return time && ago(time, now);
      },
    },
    { title: "NEXT", cell: (item) => nextOf(item, now) },
    { title: "AGE", cell: ({ createTime }) => span(now - Date.parse(createTime)) },
    { title: "MESSAGE", optional: true, cell: remarksOn },
  ];
  return table(columns, items);
}

function remarksOn({ message, warning }: DefinitionSummary): Text | undefined {
  const said = message && gist(message);
  return warning ? [said ? `${said}  ` : "", styled("yellow", `Warning: ${warning}`)] : said;
}

function nextOf(
  { state, suspended, suspendedUntil, nextScheduleTime, triggers }: DefinitionSummary,
  now: Instant,
): Text {
  if (suspended) return styled("blue", suspendedUntil ? `resumes ${ahead(suspendedUntil, now)}` : "suspended");
  // A key that has failed is not tried again by itself.
  const events = eventsOf(state === "Failed" ? { ...triggers, once: undefined } : triggers);
  const ways = [...(nextScheduleTime ? [ahead(nextScheduleTime, now)] : []), ...events];
  return ways.length > 0 ? ways.join(", ") : styled("dim", "when asked");
}

function eventsOf({ once, onChange, after = [], afterRollout, webhook }: Triggers): string[] {
  const upstreams = after.length > 1 ? `${after[0]} +${after.length - 1}` : after[0];
  return [
    once && !once.done && "once",
    onChange && "on change",
    upstreams && `after ${upstreams}`,
    afterRollout && "after rollout",
    webhook && "on webhook",
  ].filter((way): way is string => Boolean(way));
}

/** `within` leaves out what all runs of one definition share. */
export function runTable(
  items: readonly RunSummary[],
  within: "definition" | "namespace" | "cluster",
  now: Instant,
): Text[] {
  const owner: Column<RunSummary> = { title: "ERRAND", cell: ({ definition }) => definition };
  const namesRepeat = new Set(items.map(keyOf)).size < items.length;
  const columns: Column<RunSummary>[] = [
    ...nameColumns(items, within === "cluster"),
    ...(namesRepeat ? [{ title: "UID", cell: ({ uid }: RunSummary) => uid }] : []),
    ...(within === "definition" ? [] : [owner]),
    { title: "PHASE", cell: ({ phase }) => word(phase) },
    { title: "CAUSE", cell: causeNameOf },
    { title: "STARTED", cell: ({ startTime }) => startTime && ago(startTime, now) },
    { title: "TOOK", cell: (run) => took(run, now) },
    { title: "MESSAGE", optional: true, cell: (run) => gist(noteworthyMessage(run) ?? "") },
  ];
  return table(columns, items);
}

/** A run's message, unless its phase says it all. */
export function noteworthyMessage({
  name,
  phase,
  reason,
  message,
  steps,
}: Pick<RunDetail, "name" | "reason" | "message" | "steps"> & { phase: string }): string | undefined {
  const news = message ?? reason;
  if (reason === AWAITING_APPROVAL) return `${news}. Use errand approve ${name}`;
  const isPlain = skippedSteps({ steps }).length === 0 && !steps?.some((step) => step.failureAllowed);
  return (phase === "Succeeded" && isPlain) || news === phase ? undefined : news;
}

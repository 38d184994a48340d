/** One definition or one run, in full. */

import { SET_LABEL } from "../../api/errand/resources.js";
import { causeNameOf, indexNameOf } from "../../client/run-words.js";
import type {
  AttemptSummary,
  DefinitionDetail,
  Explanation,
  Parameter,
  RunDetail,
  Triggers,
} from "../../client/types.js";
import { ago, ahead, gist, series, took } from "../../client/words.js";
import type { Instant } from "../../model/time.js";
import { styled, type Text } from "../terminal/print.js";
import { noteworthyMessage, runTable } from "./lists.js";
import { mark, word } from "./marks.js";
import { stepTree } from "./steps.js";
import { aligned, type Column, fields, section, table, wrapped } from "./table.js";

const RUNS_SHOWN = 20;
const ATTEMPTS_SHOWN = 50;

function title({ kind, namespace, name }: Pick<Explanation, "kind" | "namespace" | "name">): Text {
  return [styled("bold", name), styled("dim", `  ${kind}${namespace && ` in ${namespace}`}`)];
}

function moment(time: string | undefined, now: Instant, direction = ago): Text | undefined {
  return time && [direction(time, now), styled("dim", `  ${time.replace(/\.\d+/, "")}`)];
}

function leftOut(total: number, shown: number): Text[] {
  return total > shown ? [styled("dim", `and ${total - shown} more; -o json has them all`)] : [];
}

export function definitionPage(item: DefinitionDetail, now: Instant): Text[] {
  const { state, message, triggers, runs } = item;
  const { schedule } = triggers;
  const inputs = item.inputs.map(({ kind, name, optional, triggers }) => [
    `${kind} ${name}`,
    styled("dim", [triggers && "a change starts a run", optional && "optional"].filter(Boolean).join(", ")),
  ]);
  return [
    title(item),
    "",
    ...fields({
      State: [mark(state), message ? `  ${message}` : ""],
      Warning: item.warning && styled("yellow", item.warning),
      Set: item.labels?.[SET_LABEL],
      Starts: [
        startsOf(triggers),
        item.suspended
          ? styled("blue", `  (triggers suspended${item.suspendedUntil ? ` until ${item.suspendedUntil}` : ""})`)
          : "",
      ],
      Schedule: schedule && [schedule.words, styled("dim", `  ${schedule.cron.join(" | ")}  ${schedule.timeZone}`)],
      "Next slot": moment(item.nextScheduleTime, now, ahead),
      "Last success": moment(item.lastSuccessTime, now),
      "Missed slots": item.missed > 0 ? String(item.missed) : undefined,
      Created: moment(item.createTime, now),
    }),
    ...section("Parameters", aligned(item.parameters.map(parameterRow))),
    ...section("Reads", aligned(inputs)),
    ...section(
      "Writes",
      item.outputs.map(({ kind, name }) => `${kind} ${name}`),
    ),
    ...section(
      "Runs",
      runs.length === 0
        ? []
        : [...runTable(runs.slice(0, RUNS_SHOWN), "definition", now), ...leftOut(runs.length, RUNS_SHOWN)],
    ),
  ];
}

function startsOf({ once, onChange, schedule, after, afterRollout, webhook }: Triggers): string {
  const ways = [
    once && `once${once.key ? ` for key ${once.key}` : ""}${once.done ? " (done)" : ""}`,
    onChange && "on change",
    schedule && "on schedule",
    after && `after ${series(after, "or")}`,
    afterRollout && `after a rollout of ${series(afterRollout, "or")}`,
    webhook && "on a webhook",
    "when asked",
  ];
  return ways.filter(Boolean).join(", ");
}

function parameterRow({ name, type, values, pattern, required, default: usual, description = "" }: Parameter): Text[] {
  const shape = values
    ? `${type === "choices" ? "any" : "one"} of ${series(values, "or")}`
    : pattern
      ? `${type} ${pattern}`
      : type;
  const need = usual === undefined ? (required ? styled("yellow", "required") : "") : `default ${usual}`;
  return [name, shape, need, styled("dim", description)];
}

export function runPage(run: RunDetail, now: Instant): Text[] {
  const { phase, cause, attempts, results = {} } = run;
  const isSplit = (name: string | undefined): boolean =>
    ((run.steps?.find((step) => step.name === name) ?? run).indexes ?? 1) > 1;
  const news = noteworthyMessage(run);
  const columns: Column<AttemptSummary>[] = [
    { title: "STEP", optional: true, cell: ({ step }) => step },
    { title: "INDEX", optional: true, cell: (attempt) => (isSplit(attempt.step) ? indexNameOf(attempt) : undefined) },
    { title: "#", cell: ({ number }) => String(number) },
    { title: "NAME", cell: ({ name, restarts }) => restarts ?? name },
    { title: "PHASE", cell: ({ phase }) => word(phase) },
    { title: "STARTED", cell: ({ startTime }) => startTime && ago(startTime, now) },
    { title: "TOOK", cell: (attempt) => took(attempt, now) },
    { title: "EXIT", optional: true, cell: ({ exitCode }) => exitCode?.toString() },
    { title: "MESSAGE", optional: true, cell: (attempt) => gist(noteworthyMessage(attempt) ?? "") },
  ];
  // Of many attempts, those that went wrong are the ones to see.
  const troubled = attempts.filter(({ phase }) => phase !== "Succeeded");
  const shown = (attempts.length > ATTEMPTS_SHOWN && troubled.length > 0 ? troubled : attempts).slice(
    0,
    ATTEMPTS_SHOWN,
  );
  return [
    title(run),
    "",
    ...fields({
      Phase: [mark(phase), news ? `  ${news}` : ""],
      Reason: phase !== "Succeeded" && run.reason ? [run.reason, styled("dim", "  see docs/reasons.md")] : undefined,
      Errand: run.definition,
      Cause: [causeNameOf(run), styled("dim", `  ${cause.message}`)],
      Parent: run.parent && `${run.parent.run}, step ${run.parent.step}`,
      Key: run.key,
      Redoes: run.redone?.join(", "),
      Approved:
        run.approval &&
        `${run.approvedBy?.length ?? 0} of ${run.approval.count}${run.approvedBy ? `, by ${run.approvedBy.join(", ")}` : ""}`,
      "Canceled by": run.canceledBy,
      Created: moment(run.createTime, now),
      "Not before": run.startTime ? undefined : moment(run.startAfter, now, ahead),
      Started: moment(run.startTime, now),
      Finished: moment(run.finishTime, now),
      Took: run.slow ? [took(run, now), styled("yellow", "  longer than warnAfter")] : took(run, now),
    }),
    ...section("Parameters", aligned(Object.entries(run.parameters))),
    ...section("Steps", stepTree(run, now)),
    ...section(
      "Results",
      aligned(Object.entries(results).map(([name, value]) => [name, gist(value.replaceAll("\n", " "))])),
    ),
    ...section(
      "Attempts",
      shown.length === 0 ? [] : [...table(columns, shown), ...leftOut(attempts.length, shown.length)],
    ),
    ...attempts.flatMap(({ name, logTail }) => section(`Last lines of ${name}`, logTail?.trimEnd().split("\n") ?? [])),
    ...section(
      "Wrote",
      aligned(run.outputs.map(({ kind, name, keys }) => [`${kind} ${name}`, styled("dim", keys.join(", "))])),
    ),
  ];
}

export function explanationPage(explanation: Explanation): Text[] {
  const lines = (sentences: readonly string[]): string[] => sentences.flatMap((sentence) => wrapped(sentence, 2));
  return [
    title(explanation),
    ...section("Last", lines(explanation.last)),
    ...section("Now", lines(explanation.now)),
    ...section("Next", lines(explanation.next)),
  ];
}

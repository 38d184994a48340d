/** Reports on a run until it ends, the user interrupts, or time is up. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Name } from "../../client/find.js";
import type { FollowOptions } from "../../client/follow.js";
import { FIRST_START, startOf } from "../../client/run-words.js";
import type { LogLine, RunDetail, RunEvent } from "../../client/types.js";
import { PODS_ARE_GONE, took } from "../../client/words.js";
import { formatDuration } from "../../model/duration.js";
import { own } from "../../model/json.js";
import { PRUNED } from "../../model/result.js";
import type { LinkSession } from "../connect/link.js";
import { EXIT, type ExitCode, type WaitFlags } from "../program/command.js";
import { noteworthyMessage } from "../render/lists.js";
import { sign, word } from "../render/marks.js";
import { printData } from "../terminal/data.js";
import { printLogLine, printValue, render, type Style, say, styled, type Text } from "../terminal/print.js";
import { ChildLogs } from "./child-logs.js";

const OPERATOR_PATIENCE_MS = 15_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function eventsFor({ logs = false }: WaitFlags): FollowOptions {
  return { logs, follow: true };
}

/** Reports a run's progress, and gives the exit code for its end. */
export function report(
  session: LinkSession,
  { name, namespace }: Name,
  events: AsyncIterable<RunEvent>,
  flags: WaitFlags,
): Promise<ExitCode> {
  const unattended = setTimeout(() => {
    say(`${name}: no operator has taken it up. Check that one is running and serves namespace "${namespace}"`);
  }, OPERATOR_PATIENCE_MS).unref();
  let last = "";
  const onChange = (latest: RunDetail): void => {
    if (latest.phase === "Queued" && !latest.reason) return;
    clearTimeout(unattended);
    const line = progressOf(latest);
    if (!latest.finishTime && render(line, false) !== last) say(line);
    last = render(line, false);
  };
  const outcome = async (): Promise<ExitCode> => {
    const printLine = logPrinter();
    const children = new ChildLogs(session, eventsFor(flags), printLine);
    let latest: RunDetail | undefined;
    for await (const message of events) {
      if (message.type === "line") await printLine(message.line);
      if (message.type === "warning") say(message.message);
      if (message.type === "end" && message.coverage?.gone) say(PODS_ARE_GONE);
      if (message.type !== "run") continue;
      latest = message.run;
      onChange(latest);
      children.open(latest);
    }
    await children.drain();
    return reportEnd(name, latest?.finishTime ? latest : undefined, flags);
  };
  const hint = `${name} goes on. To stop it: errand cancel ${name}${connectionFlags(namespace, flags)}`;
  return untilInterrupted(session, outcome(), flags, hint);
}

/** `ended` is undefined if the run was deleted first. */
export async function reportEnd(name: string, ended: RunDetail | undefined, flags: WaitFlags): Promise<ExitCode> {
  say(ended ? progressOf(ended) : `${name}: deleted before it finished`);
  if (ended && flags.output) await printData(ended, flags.output);
  if (ended?.phase !== "Succeeded") return EXIT.runDidNotSucceed;
  return flags.result === undefined ? EXIT.success : printResult(ended, flags.result);
}

async function printResult({ name, reason, results = {} }: RunDetail, result: string): Promise<ExitCode> {
  const value = own(results, result);
  if (value === undefined) {
    say(
      `${name} has no result ${result}: ${reason === PRUNED ? "it went with the run" : "no step that ran declares it"}`,
    );
    return EXIT.runDidNotSucceed;
  }
  await printValue(value);
  return EXIT.success;
}

/** The flags that lead another command to the same place. */
export function connectionFlags(namespace: string, { context, kubeconfig, server }: WaitFlags): string {
  const quoted = (text: string): string =>
    /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
  return Object.entries({ "-n": namespace, "--context": context, "--kubeconfig": kubeconfig, "--server": server })
    .map(([flag, value]) => (value ? ` ${flag} ${quoted(value)}` : ""))
    .join("");
}

/** Gives up on `work` at Ctrl-C or at `--timeout`, and then says `hint`. */
export function untilInterrupted(
  { signal }: LinkSession,
  work: Promise<ExitCode>,
  { timeout }: WaitFlags,
  hint: string,
): Promise<ExitCode> {
  const interrupted = new Promise<ExitCode>((resolve) => {
    process.once("SIGINT", () => {
      if (process.stderr.isTTY) say("");
      say(`Stopped waiting. ${hint}`);
      resolve(EXIT.interrupted);
    });
  });
  const expiry = async (ms: number): Promise<ExitCode> => {
    await sleep(Math.min(ms, LONGEST_TIMER_MS), undefined, { signal });
    say(`Gave up after ${formatDuration(ms)}. ${hint}`);
    return EXIT.runDidNotSucceed;
  };
  return Promise.race([work, interrupted, ...(timeout ? [expiry(timeout)] : [])]);
}

function progressOf(run: RunDetail): Text {
  const { name, phase, finishTime, startTime } = run;
  const news = noteworthyMessage(run);
  const duration = finishTime && startTime ? ` after ${took(run, Date.now())}` : "";
  return [sign(phase), " ", styled("dim", name), " ", word(phase), duration, news ? `: ${news}` : ""];
}

const LABEL_STYLES: readonly Style[] = ["cyan", "magenta", "yellow", "blue", "green"];

/** Lines go to standard output. Where a new attempt or a restart begins is said on standard error. */
export function logPrinter(): (line: LogLine) => Promise<void> | undefined {
  const lanes = new Map<string, { readonly style: Style; start: string }>();
  return (line) => {
    const { label, text } = line;
    const lane = lanes.get(label) ?? {
      style: LABEL_STYLES[lanes.size % LABEL_STYLES.length] ?? "cyan",
      start: FIRST_START,
    };
    lanes.set(label, lane);
    const start = startOf(line);
    if (start !== lane.start) say(styled("dim", `── ${label ? `${label}, ` : ""}${start} ──`));
    lane.start = start;
    return printLogLine(label ? [styled(lane.style, `[${label}] `), text] : text);
  };
}

import { UserError } from "../../client/errors.js";
import { findRun, type Name } from "../../client/find.js";
import { attemptsByPods } from "../../client/logs.js";
import { detailOfRun } from "../../client/runs.js";
import { isTakenOver } from "../../client/steps.js";
import type { Coverage, RunDetail } from "../../client/types.js";
import { count, series } from "../../client/words.js";
import { messageOf } from "../../kube/errors.js";
import { type LinkSession, latestRun, overEitherLink, serverLink } from "../connect/link.js";
import { EXIT, type ExitCode, type LogFlags } from "../program/command.js";
import { ChildLogs } from "../runs/child-logs.js";
import { logPrinter } from "../runs/report.js";
import { say, styled } from "../terminal/print.js";

export function logs(text: string, flags: LogFlags): Promise<ExitCode> {
  return overEitherLink(flags, async (session) => {
    const name = await latestRun(session, text, true);
    if (name.name !== text.split("/").at(-1)) say(styled("dim", `Run ${name.name}`));
    return (await printArchived(session, name, flags)) ?? printLogs(session, name, flags);
  });
}

/** The archive may have the logs of pods that are gone. Undefined if the cluster is to be read. */
async function printArchived(
  { link, signal }: LinkSession,
  name: Name,
  flags: LogFlags,
): Promise<ExitCode | undefined> {
  if (!link.cluster || !process.env.ERRAND_SERVER || !process.env.ERRAND_TOKEN) return undefined;
  const cluster = { ...link.cluster, signal };
  const found = await findRun(cluster, name);
  const run = detailOfRun(found.adapter, found.run);
  refuseUnknownStep(run, flags);
  if (!run.finishTime || (await attemptsByPods(cluster, found, run)).gone.length === 0) return undefined;
  const server = await serverLink({ ...flags, namespace: run.namespace });
  return printLogs({ link: server, signal }, run, flags).catch((error: unknown) => void say(messageOf(error)));
}

async function printLogs({ link, signal }: LinkSession, name: Name, flags: LogFlags): Promise<ExitCode> {
  const { follow = false, tail, step, attempt, index } = flags;
  const printLine = logPrinter();
  const options = { logs: true, follow, tail, step, attempt, index };
  const children = new ChildLogs({ link, signal }, options, printLine);
  let run: RunDetail | undefined;
  let coverage: Coverage | undefined;
  let [hasLines, hasFault] = [false, false];
  for await (const event of link.events(name, options, signal)) {
    if (event.type === "run") {
      run = event.run;
      refuseUnknownStep(run, flags);
      if (run.resumes && isTakenOver(run, flags)) break;
      children.open(run);
    } else if (event.type === "warning") {
      say(event.message);
      hasFault ||= !event.notice;
    } else if (event.type === "line") {
      // Awaiting each of a million lines would show.
      const backlog = printLine(event.line);
      if (backlog) await backlog;
      hasLines = true;
    } else if (event.type === "end") coverage = event.coverage;
  }
  if (run?.resumes && !coverage && isTakenOver(run, flags)) {
    say(styled("dim", `Taken over from run ${run.resumes}`));
    return logs(`${run.kind}/${run.resumes}`, { ...flags, namespace: run.namespace });
  }
  if ((await children.drain()) > 0) {
    hasLines = true;
    coverage &&= { ...coverage, logs: coverage.logs + 1 };
  }
  if (run && coverage) {
    if (tellWhatIsMissing(run, coverage, flags) !== EXIT.success) return EXIT.runDidNotSucceed;
  } else if (!hasLines && !hasFault) say("No logs: nothing has started, or the pods are gone");
  if (link.cluster) return hasFault && !follow ? EXIT.badInput : EXIT.success;
  return hasFault && !hasLines ? EXIT.runDidNotSucceed : EXIT.success;
}

function tellWhatIsMissing(run: RunDetail, coverage: Coverage, flags: LogFlags): ExitCode {
  const { logs, gone } = coverage;
  if (logs > 0) {
    if (gone > 0) say(`Not shown: the logs of ${count(gone, "attempt")}, whose pods are gone`);
    return EXIT.success;
  }
  say(`No logs: ${whyNone(run, coverage, flags)}. The run is ${run.phase}${run.message ? `: ${run.message}` : ""}`);
  // Until the run ends, a log that has not begun may still come.
  return run.finishTime || gone > 0 ? EXIT.runDidNotSucceed : EXIT.success;
}

/** A run that is still queued has no steps yet. */
function refuseUnknownStep({ name, startTime, steps }: RunDetail, { step }: LogFlags): void {
  const names = steps?.map((each) => each.name);
  if (step === undefined || !startTime || names?.includes(step)) return;
  throw new UserError(`run ${name} has no step ${step}. ${names ? `It has ${series(names, "and")}` : "It has none"}`);
}

function whyNone({ finishTime, steps, attempts }: RunDetail, { gone }: Coverage, flags: LogFlags): string {
  const { attempt, index } = flags;
  const step = steps?.find(({ name }) => name === flags.step);
  if (step && !step.startTime) return `the step is ${step.phase}`;
  if (gone > 0) return "its pods are gone";
  const asked = attempts.filter((each) => !step || each.step === step.name);
  if (asked.length > 0 && asked.every(({ restarts }) => restarts)) return "a restart has no pod of its own";
  if (attempt !== undefined || index !== undefined) return "no such attempt has started";
  return finishTime ? "its pods are gone, or never started" : "nothing has started yet";
}

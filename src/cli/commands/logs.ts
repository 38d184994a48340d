import { UserError } from "../../client/errors.js";
import { findRun, type Name, placeOf } from "../../client/find.js";
import { followRun } from "../../client/follow.js";
import { type Coverage, readLogs, tailNotice } from "../../client/logs.js";
import { attemptsByPods } from "../../client/missing-pods.js";
import { detailOfRun } from "../../client/runs.js";
import type { RunDetail } from "../../client/types.js";
import { count, series } from "../../client/words.js";
import { messageOf } from "../../kube/errors.js";
import type { ServerLink } from "../../library/server-link.js";
import { EXIT, type ExitCode } from "../failure.js";
import { byKubeconfig, latestRun, overLink } from "../linked.js";
import { logPrinter } from "../log-printer.js";
import type { LogFlags } from "../program/flags.js";
import { say, styled } from "../terminal.js";
import { fromClusterOrServer, serverLink, UNTIL_DONE } from "../through-server.js";

export function logs(name: string, flags: LogFlags): Promise<ExitCode> {
  return fromClusterOrServer(
    flags,
    () => logsInCluster(name, flags),
    async (link) => {
      const run = await latestRun({ link, signal: UNTIL_DONE }, name);
      if (run.name !== name) say(styled("dim", `Run ${run.name}`));
      return logsThrough(link, run, flags);
    },
  );
}

async function logsThrough(link: ServerLink, name: Name, flags: LogFlags): Promise<ExitCode> {
  const { follow = false, tail, step, attempt, index } = flags;
  const printLine = logPrinter();
  let run: RunDetail | undefined;
  let coverage: Coverage | undefined;
  let hasLines = false;
  const warnings: string[] = [];
  for await (const message of link.events(name, { logs: true, follow, tail, step, attempt, index }, UNTIL_DONE)) {
    if (message.type === "run") {
      run = message.run;
      refuseUnknownStep(run, flags);
    } else if (message.type === "warning") {
      say(message.message);
      warnings.push(message.message);
    } else if (message.type === "line") {
      await printLine(message.line);
      hasLines = true;
    } else if (message.type === "end") coverage = message.coverage;
  }
  if (run && coverage) {
    if (tellWhatIsMissing(run, coverage, flags) !== EXIT.success) return EXIT.runDidNotSucceed;
  } else if (!hasLines && warnings.length === 0) say("No logs: nothing has started, or the pods are gone");
  // The server gives the notice about tails as a warning, though it is no fault.
  const notice = coverage && tailNotice(coverage);
  return !hasLines && warnings.some((text) => text !== notice) ? EXIT.runDidNotSucceed : EXIT.success;
}

function logsInCluster(name: string, flags: LogFlags): Promise<ExitCode> {
  return overLink(flags, async (linked) => {
    const place = byKubeconfig(linked, "reading pods");
    const found = await findRun(place, await latestRun(linked, name));
    let run = detailOfRun(found.adapter, found.run);
    if (found.run.name !== name) say(styled("dim", `Run ${found.run.name}`));
    refuseUnknownStep(run, flags);
    const { ERRAND_SERVER, ERRAND_TOKEN } = process.env;
    if (ERRAND_SERVER && ERRAND_TOKEN && run.finishTime && (await attemptsByPods(place, found, run)).gone.length > 0) {
      // The archive may have them. If the server does not answer, what the cluster has is still worth showing.
      const link = await serverLink({ ...flags, namespace: run.namespace });
      const archived = await logsThrough(link, run, flags).catch((error: unknown) => say(messageOf(error)));
      if (archived !== undefined) return archived;
    }
    let code: ExitCode = EXIT.success;
    const onWarning = (message: string): void => {
      say(message);
      if (!flags.follow) code = EXIT.badInput;
    };
    const onEnd = (coverage: Coverage): void => {
      const notice = tailNotice(coverage);
      if (notice) say(notice);
      code = tellWhatIsMissing(run, coverage, flags) || code;
    };
    const { tail, step, attempt, index } = flags;
    const reader = { onLine: logPrinter(), onWarning, onEnd, tail, step, attempt, index };
    if (flags.follow && !run.finishTime) {
      const onChange = (latest: RunDetail): void => {
        run = latest;
      };
      await (await followRun(place, placeOf(found), { exists: true, onChange, onWarning, logs: reader })).outcome();
    } else await readLogs(place, found, reader);
    return code;
  });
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

function whyNone({ finishTime, steps, resumes, attempts }: RunDetail, { gone }: Coverage, flags: LogFlags): string {
  const { attempt, index } = flags;
  const step = steps?.find(({ name }) => name === flags.step);
  if (step?.resumed) return `the step was taken over from run ${resumes}`;
  if (step && !step.startTime) return `the step is ${step.phase}`;
  if (gone > 0) return "its pods are gone";
  const asked = attempts.filter((each) => !step || each.step === step.name);
  if (asked.length > 0 && asked.every(({ restarts }) => restarts)) return "a restart has no pod of its own";
  if (attempt !== undefined || index !== undefined) return "no such attempt has started";
  return finishTime ? "its pods are gone, or never started" : "nothing has started yet";
}

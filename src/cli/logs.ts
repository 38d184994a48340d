import { placeOf } from "../client/actions.js";
import { followRun } from "../client/follow.js";
import { type Coverage, readLogs } from "../client/logs.js";
import { detailOfRun } from "../client/runs.js";
import type { RunDetail } from "../client/types.js";
import { count } from "../client/words.js";
import type { LogFlags } from "./commands/flags.js";
import { EXIT, type ExitCode } from "./failure.js";
import { logPrinter } from "./follow.js";
import { findLatestRun, inCluster } from "./lookup.js";
import { say, styled } from "./terminal.js";

export function logs(name: string, flags: LogFlags): Promise<ExitCode> {
  return inCluster(flags, async (place) => {
    const found = await findLatestRun(place, name);
    let run = detailOfRun(found.adapter, found.run);
    if (found.run.name !== name) say(styled("dim", `Run ${found.run.name}`));
    let code: ExitCode = EXIT.success;
    const onWarning = (message: string): void => {
      say(message);
      if (!flags.follow) code = EXIT.badInput;
    };
    const onEnd = (coverage: Coverage): void => {
      const { logs, gone } = coverage;
      if (logs === 0) {
        say(
          `No logs: ${whyNone(run, coverage, flags)}. The run is ${run.phase}${run.message ? `: ${run.message}` : ""}`,
        );
        // Until the run ends, a log that has not begun may still come.
        if (run.finishTime || gone.length > 0) code = EXIT.runDidNotSucceed;
      } else if (gone.length > 0) say(`Not shown: the logs of ${count(gone.length, "attempt")}, whose pods are gone`);
    };
    const { tail, attempt, index } = flags;
    const reader = { onLine: logPrinter(), onWarning, onEnd, tail, attempt, index };
    if (flags.follow && !run.finishTime) {
      const onChange = (latest: RunDetail): void => {
        run = latest;
      };
      await (await followRun(place, placeOf(found), { exists: true, onChange, onWarning, logs: reader })).outcome();
    } else await readLogs(place, found, reader);
    return code;
  });
}

function whyNone({ finishTime }: RunDetail, { gone }: Coverage, { attempt, index }: LogFlags): string {
  if (gone.length > 0) return "its pods are gone";
  if (attempt !== undefined || index !== undefined) return "no such attempt has started";
  return finishTime ? "its pods are gone, or never started" : "nothing has started yet";
}

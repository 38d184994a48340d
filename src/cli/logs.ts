import { placeOf } from "../client/actions.js";
import { followRun } from "../client/follow.js";
import { readLogs } from "../client/logs.js";
import type { LogFlags } from "./commands/flags.js";
import { EXIT, type ExitCode } from "./failure.js";
import { logPrinter } from "./follow.js";
import { findLatestRun, inCluster } from "./lookup.js";
import { say, styled } from "./terminal.js";

export function logs(name: string, flags: LogFlags): Promise<ExitCode> {
  return inCluster(flags, async (place) => {
    const found = await findLatestRun(place, name);
    const { state } = found.run;
    if (found.run.name !== name) say(styled("dim", `Run ${found.run.name}`));
    let code: ExitCode = EXIT.success;
    const onWarning = (message: string): void => {
      say(message);
      if (!flags.follow) code = EXIT.badInput;
    };
    const { tail, attempt, index } = flags;
    const reader = { onLine: logPrinter(), onWarning, tail, attempt, index };
    if (flags.follow && !state.finish) {
      const following = await followRun(place, placeOf(found), {
        exists: true,
        onChange: () => {},
        onWarning,
        logs: reader,
      });
      await following.outcome();
    } else if ((await readLogs(place, found, reader)) === 0) {
      const chosen = attempt !== undefined || index !== undefined;
      const reason = chosen
        ? "no such attempt has started"
        : state.finish
          ? "its pods are gone, or never started"
          : "nothing has started yet";
      say(`No logs: ${reason}. The run is ${state.phase}${state.why?.message ? `: ${state.why.message}` : ""}`);
    }
    return code;
  });
}

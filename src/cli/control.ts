import { cancelRun, setSuspended } from "../client/actions.js";
import { UserError } from "../client/errors.js";
import { findDefinition, runsOf } from "../client/find.js";
import { series } from "../client/words.js";
import { EXIT, type ExitCode } from "./failure.js";
import { findEither, inCluster, nameIn } from "./lookup.js";
import type { ClusterFlags } from "./session.js";
import { print, say } from "./terminal.js";

export function cancel(name: string, flags: ClusterFlags & { readonly all?: boolean }): Promise<ExitCode> {
  return inCluster(flags, async (place) => {
    const found = await findEither(place, name);
    // Newest first, so that none in the queue starts in place of one that is stopped.
    const runs = "run" in found ? [found] : (await runsOf(place, found)).filter(({ run }) => !run.state.finish);
    if (runs.length === 0) say(`${name} has no unfinished run`);
    if (runs.length > 1 && !flags.all) {
      const names = series(
        runs.map(({ run }) => run.name),
        "and",
      );
      throw new UserError(`${name} has ${runs.length} unfinished runs: ${names}. Name one, or add --all`);
    }
    for (const each of runs) {
      const { name, state } = each.run;
      if (await cancelRun(place, each)) await print(`${name} is being canceled`);
      else say(`${name} has already finished: ${state.phase}`);
    }
    return EXIT.success;
  });
}

export function suspend(name: string, suspended: boolean, flags: ClusterFlags): Promise<ExitCode> {
  return inCluster(flags, async (place) => {
    const found = await findDefinition(place, nameIn(place, name));
    await setSuspended(place, found, suspended);
    await print(`${found.at.name} ${suspended ? "suspended" : "resumed"}`);
    return EXIT.success;
  });
}

import { placeOf } from "../client/actions.js";
import { UserError } from "../client/errors.js";
import type { DefinitionSummary, Ref } from "../client/types.js";
import type { View } from "../client/view.js";
import type { WaitFlags } from "./commands/flags.js";
import { printData } from "./data.js";
import { EXIT, type ExitCode } from "./failure.js";
import { patiently, report, whereOf } from "./follow.js";
import { findEither, inCluster, viewAround } from "./lookup.js";
import { sign, word } from "./render/marks.js";
import { say, styled } from "./terminal.js";

export function wait(name: string, flags: WaitFlags): Promise<ExitCode> {
  return inCluster(flags, async (place) => {
    const found = await findEither(place, name);
    if ("run" in found) return (await report(place, placeOf(found), flags, true))();
    if (flags.logs) throw new UserError(`--logs needs a run's name. For the latest run, use "errand logs -f ${name}"`);
    const { view, ref } = await viewAround(place, found);
    const outcome = async (): Promise<ExitCode> => {
      const summary = await settled(view, ref);
      const detail = view.definition(ref);
      if (!summary) say(`${ref.name}: deleted`);
      if (detail && flags.output) await printData(detail, flags.output);
      return summary && isWell(summary) ? EXIT.success : EXIT.runDidNotSucceed;
    };
    return patiently(
      place,
      outcome(),
      flags,
      `To see what it waits for: errand why ${ref.name}${whereOf(place, flags)}`,
    );
  });
}

/** Reports each state until nothing is running or due. Undefined if it was deleted. */
function settled(view: View, ref: Ref): Promise<DefinitionSummary | undefined> {
  return new Promise((resolve) => {
    let last = "";
    const look = (): void => {
      const summary = view.summary(ref);
      const { state, message } = summary ?? {};
      if (state && `${state} ${message}` !== last) {
        say([sign(state), " ", styled("dim", ref.name), " ", word(state), message ? `: ${message}` : ""]);
      }
      last = `${state} ${message}`;
      if (state === "Running" || state === "Waiting") return;
      unsubscribe();
      resolve(summary);
    };
    const unsubscribe = view.subscribe((event) => {
      if (event.type === "changed") look();
      else if (event.problem) say(`Still trying: ${event.problem}`);
    });
    look();
  });
}

/** A suspended errand has a message if a run is due that it will not get. */
function isWell({ state, message, lastRun }: DefinitionSummary): boolean {
  if (state === "Stalled" || state === "Failed" || (state === "Suspended" && message)) return false;
  return !lastRun || lastRun.phase === "Succeeded";
}

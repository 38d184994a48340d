import { type PreparedRun, prepareRerun, prepareResume, prepareRun, type Wishes } from "../client/actions.js";
import { UserError } from "../client/errors.js";
import { findDefinition } from "../client/find.js";
import { series } from "../client/words.js";
import type { RunFlags } from "./commands/flags.js";
import { printData } from "./data.js";
import { EXIT, type ExitCode } from "./failure.js";
import { report } from "./follow.js";
import { findLatestRun, inCluster, nameIn, type Place } from "./lookup.js";
import { print, say, styled } from "./terminal.js";

export async function run(text: string, flags: RunFlags): Promise<ExitCode> {
  const wishes = await wishesOf(flags);
  return inCluster(flags, async (place) => {
    const name = nameIn(place, text);
    if (name.isRun) throw new UserError(`${text} is a run. To repeat it, use "errand rerun ${text}"`);
    const found = await findDefinition(place, name);
    const canAsk = process.stdin.isTTY && process.stderr.isTTY;
    const parameters = canAsk
      ? await (await import("./prompt.js")).askForMissing(found, wishes.parameters)
      : wishes.parameters;
    if (!parameters) return EXIT.interrupted;
    return launch(place, await prepareRun(place, found, { ...wishes, parameters }), flags);
  });
}

export async function rerun(name: string, flags: RunFlags): Promise<ExitCode> {
  const wishes = await wishesOf(flags);
  const prepare = flags.failed ? prepareResume : prepareRerun;
  return inCluster(flags, async (place) =>
    launch(place, await prepare(place, await findLatestRun(place, name), wishes), flags),
  );
}

async function wishesOf({ paramsFile, parameter = [], at, note }: RunFlags): Promise<Wishes> {
  const fromFile =
    paramsFile === undefined ? {} : await (await import("./manifests/parameters.js")).readParameters(paramsFile);
  return { parameters: { ...fromFile, ...Object.fromEntries(parameter) }, startAfter: at, note };
}

async function launch(place: Place, prepared: PreparedRun, flags: RunFlags): Promise<ExitCode> {
  const { wait, logs, result, timeout, output } = flags;
  const { results } = prepared;
  if (result !== undefined && results && !results.includes(result)) {
    const declared = results.length > 0 ? `Its results are ${series(results, "and")}` : "It declares none in results";
    throw new UserError(`the errand has no result ${result}. ${declared}`);
  }
  const printsMore = Boolean(logs) || result !== undefined;
  // The watch comes first: a quick run may be pruned before a later one could see it.
  const outcome = wait || printsMore || timeout ? await report(place, prepared, flags, false) : undefined;
  const warning = await prepared.submit();
  if (warning) say([styled("yellow", "Warning: "), warning]);
  if (!output && !printsMore) await print(prepared.ref.name);
  if (outcome) return outcome();
  if (output) await printData({ ...prepared.ref, kind: prepared.adapter.dialect.runs.resource.kind }, output);
  return EXIT.success;
}

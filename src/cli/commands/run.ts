import { basename } from "node:path";
import { UserError } from "../../client/errors.js";
import type { Name } from "../../client/find.js";
import type { Values } from "../../client/types.js";
import { series } from "../../client/words.js";
import type { Source, StartWishes } from "../../library/link.js";
import { printData } from "../data.js";
import { EXIT, type ExitCode } from "../failure.js";
import { eventsFor, report, reportEnd } from "../follow.js";
import { byKubeconfig, type Linked, latestRun, overLink } from "../linked.js";
import type { RunFlags } from "../program/flags.js";
import { withRedo } from "../redo.js";
import { wishesOf } from "../start-options.js";
import { print, say, styled } from "../terminal.js";

export async function run(text: string | undefined, flags: RunFlags): Promise<ExitCode> {
  const wishes = { ...(await wishesOf(flags)), fromFile: flags.filename && basename(flags.filename) };
  return overLink(flags, async (linked) =>
    launch(linked, { errand: await nameOf(linked, text, flags) }, wishes, flags),
  );
}

export async function rerun(name: string, flags: RunFlags): Promise<ExitCode> {
  if (flags.redo && !flags.failed)
    throw new UserError("--redo goes with --failed. Without that, every step runs again");
  const wishes = await wishesOf(flags);
  return overLink(flags, async (linked) => {
    const run = await latestRun(linked, name);
    const chosen = flags.failed ? await withRedo(linked, run, wishes, flags.redo) : wishes;
    return chosen ? launch(linked, { run, resume: flags.failed }, chosen, flags) : EXIT.interrupted;
  });
}

async function nameOf(linked: Linked, text: string | undefined, { filename, namespace }: RunFlags): Promise<Name> {
  if (filename !== undefined) {
    const place = byKubeconfig(linked, "applying a file");
    return (await import("../apply.js")).applyFile(place, filename, text, namespace);
  }
  if (text === undefined) throw new UserError("name an errand, or give its file with -f");
  const name = await linked.link.nameIn(text);
  if (name.isRun) throw new UserError(`${text} is a run. To repeat it, use "errand rerun ${text}"`);
  return name;
}

/** Checks the flags against the errand and, in a terminal, asks for what is missing. Undefined if the user gives up. */
async function completed(
  { link, signal }: Linked,
  source: Source,
  given: Values,
  { parameterFile, result }: RunFlags,
): Promise<Values | undefined> {
  const canAsk = process.stdin.isTTY && process.stderr.isTTY;
  if (!canAsk && !parameterFile && result === undefined) return given;
  const signature = await link.signature(source, signal);
  const { canSeal, results } = signature;
  if (parameterFile && !canSeal) {
    const errand = "errand" in source ? source.errand.name : `the errand of ${source.run.name}`;
    throw new UserError(`you may not get ${errand}, so a secret parameter could not be sealed. Ask for that right`);
  }
  if (result !== undefined && results && !results.includes(result)) {
    const declared = results.length > 0 ? `Its results are ${series(results, "and")}` : "It declares none in results";
    throw new UserError(`the errand has no result ${result}. ${declared}`);
  }
  // An earlier run has the other values.
  const only = "run" in source ? "secret" : undefined;
  return canAsk ? (await import("../prompt.js")).askForMissing(signature, given, only) : given;
}

async function launch(linked: Linked, source: Source, wishes: StartWishes, flags: RunFlags): Promise<ExitCode> {
  const { wait, logs, result, timeout, output } = flags;
  const parameters = await completed(linked, source, wishes.parameters, flags);
  if (!parameters) return EXIT.interrupted;
  const printsMore = Boolean(logs) || result !== undefined;
  const reading = wait || printsMore || timeout ? eventsFor(flags) : undefined;
  const started = await linked.link.start(source, { ...wishes, parameters }, linked.signal, reading);
  const { ref, isNew, pruned, events } = started;
  if (!isNew) say(styled("dim", "A request with this key has already made the run"));
  if (!output && !printsMore) await print(ref.name);
  if (events) return report(linked, ref, events, flags);
  if (reading) return reportEnd(ref.name, pruned, flags);
  if (output) await printData(ref, output);
  return EXIT.success;
}

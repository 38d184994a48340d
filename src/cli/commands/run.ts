import { basename } from "node:path";
import { UserError } from "../../client/errors.js";
import type { Name } from "../../client/find.js";
import { changedDefaultOf } from "../../client/run-words.js";
import type { Values } from "../../client/types.js";
import { series } from "../../client/words.js";
import type { Link, RunOptions, RunOrigin } from "../../library/link.js";
import { own } from "../../model/json.js";
import { fromClusterOrServer, type LinkSession, latestRun, overLink, requireKubeconfig } from "../connect/link.js";
import { EXIT, type ExitCode, type RunFlags } from "../program/command.js";
import { withRedo } from "../runs/redo.js";
import { eventsFor, report, reportEnd } from "../runs/report.js";
import { requestOf } from "../runs/request.js";
import { printData } from "../terminal/data.js";
import { isInteractive, print, say, styled } from "../terminal/print.js";

type EarlierOrigin = Extract<RunOrigin, { run: Name }>;

export async function run(text: string | undefined, flags: RunFlags): Promise<ExitCode> {
  const request = { ...(await requestOf(flags)), fromFile: flags.filename && basename(flags.filename) };
  return overLink(flags, async (session) =>
    launch(session, { errand: await nameOf(session, text, flags) }, request, flags),
  );
}

export async function rerun(name: string, flags: RunFlags): Promise<ExitCode> {
  if (flags.redo && !flags.failed)
    throw new UserError("--redo goes with --failed. Without that, every step runs again");
  const request = await requestOf(flags);
  return overLink(flags, async (session) => {
    const inCluster = async (): Promise<EarlierOrigin> => ({ run: await latestRun(session, name) });
    // A pruned run is read from the archive, and its repetition is still asked for with the kubeconfig.
    const inArchive = async (server: Link): Promise<EarlierOrigin> => {
      const archived = await server.get(await server.nameIn(name), session.signal);
      return { run: archived, archived };
    };
    const { run, archived } = await (session.link.cluster
      ? fromClusterOrServer(flags, inCluster, inArchive)
      : inCluster());
    const chosen = flags.failed && !archived ? await withRedo(session, run, request, flags.redo) : request;
    return chosen ? launch(session, { run, archived, resume: flags.failed }, chosen, flags) : EXIT.interrupted;
  });
}

/** Tells of each value that a rerun has kept, and that a new run would not get. */
async function sayKeptValues({ link, signal }: LinkSession, source: EarlierOrigin, kept: Values): Promise<void> {
  if (Object.keys(kept).length === 0) return;
  // The run has been made, so a failure here must not read as a refusal.
  const signature = await link.signature(source, signal).catch(() => undefined);
  for (const parameter of signature?.parameters ?? []) {
    const value = own(kept, parameter.name);
    const remark = value === undefined ? undefined : changedDefaultOf(parameter, value);
    if (remark)
      say(styled("yellow", `${parameter.name} is ${JSON.stringify(value)}, as in ${source.run.name}. ${remark}`));
  }
}

async function nameOf(
  session: LinkSession,
  text: string | undefined,
  { filename, namespace, scratch }: RunFlags,
): Promise<Name> {
  if (filename !== undefined) {
    const cluster = requireKubeconfig(session, "applying a file");
    return (await import("../files/apply.js")).applyFile(cluster, filename, text, { namespace, scratch });
  }
  if (scratch) throw new UserError("--scratch goes with -f");
  if (text === undefined) throw new UserError("name an errand, or give its file with -f");
  const name = await session.link.nameIn(text);
  if (name.isRun) throw new UserError(`${text} is a run. To repeat it, use "errand rerun ${text}"`);
  return name;
}

/** Checks the flags against the errand and, in a terminal, asks for what is missing. Undefined if the user gives up. */
async function promptForParameters(
  { link, signal }: LinkSession,
  source: RunOrigin,
  given: Values,
  { parameterFile, result }: RunFlags,
): Promise<Values | undefined> {
  const canAsk = isInteractive();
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
  return canAsk ? (await import("../terminal/prompt.js")).askForMissing(signature, given, only) : given;
}

async function launch(
  session: LinkSession,
  source: RunOrigin,
  request: RunOptions,
  flags: RunFlags,
): Promise<ExitCode> {
  const { wait, logs, result, timeout, output } = flags;
  const parameters = await promptForParameters(session, source, request.parameters, flags);
  if (!parameters) return EXIT.interrupted;
  const printsMore = Boolean(logs) || result !== undefined;
  const reading = wait || printsMore || timeout ? eventsFor(flags) : undefined;
  const started = await session.link.start(source, { ...request, parameters }, session.signal, reading);
  const { ref, isNew, pruned, events } = started;
  if (!isNew) say(styled("dim", "A request with this key has already made the run"));
  if (!output && !printsMore) await print(ref.name);
  const kept = Object.entries(started.parameters).filter(([name]) => !Object.hasOwn(parameters, name));
  if ("run" in source && !source.resume) await sayKeptValues(session, source, Object.fromEntries(kept));
  if (events) return report(session, ref, events, flags);
  if (reading) return reportEnd(ref.name, pruned, flags);
  if (output) await printData(ref, output);
  return EXIT.success;
}

import { type ShownProposal, UnreadableInput } from "../../client/approval.js";
import { UserError } from "../../client/errors.js";
import type { Name } from "../../client/find.js";
import { listingsOf } from "../../client/run-words.js";
import type { RunSummary, Values } from "../../client/types.js";
import { series } from "../../client/words.js";
import { AWAITING_APPROVAL } from "../../model/approval.js";
import { type LinkSession, overLink } from "../connect/link.js";
import type { ServerFlags } from "../connect/session.js";
import { EXIT, type ExitCode } from "../program/command.js";
import { aligned, fields, section } from "../render/table.js";
import { toYaml } from "../terminal/data.js";
import { isInteractive, print, printLines, styled, type Text } from "../terminal/print.js";

interface ApproveFlags extends ServerFlags {
  readonly yes?: boolean;
  readonly digest?: string;
}

export function approve(name: string, flags: ApproveFlags): Promise<ExitCode> {
  return overLink(flags, async (session) => {
    const run = await waitingRun(session, name);
    const digest = await show(session, run, flags.digest);
    const asks = !flags.yes && flags.digest === undefined && isInteractive();
    if (asks && !(await (await import("../terminal/prompt.js")).agrees("Approve it?"))) return EXIT.interrupted;
    await session.link.approve(run, digest, session.signal);
    await print(`${run.name} approved`);
    return EXIT.success;
  });
}

/** Prints the proposal, and gives the digest to approve. With `--digest`, an unreadable ConfigMap is no obstacle. */
async function show({ link, signal }: LinkSession, run: Name, named: string | undefined): Promise<string> {
  try {
    const proposal = await link.proposal(run, signal);
    await printLines(await proposalPage(await link.get(run, signal), proposal));
    return named ?? proposal.digest;
  } catch (error) {
    if (error instanceof UnreadableInput && named !== undefined) return named;
    throw error;
  }
}

export function reject(name: string, flags: ServerFlags): Promise<ExitCode> {
  return overLink(flags, async (session) => {
    const run = await waitingRun(session, name);
    await session.link.reject(run, session.signal);
    await print(`${run.name} rejected`);
    return EXIT.success;
  });
}

/** A run must be named: by an errand's name, another might be the one that waits by then. */
async function waitingRun({ link, signal }: LinkSession, name: string): Promise<Name> {
  const named = await link.lookUp(name, signal);
  if (named.isRun) return named;
  const waiting = (await link.runsOf(named, signal)).filter(({ reason }) => reason === AWAITING_APPROVAL);
  const names = waiting.map((run) => run.name);
  throw new UserError(
    names.length > 0 ? `name a run of ${name}: ${series(names, "or")}` : `no run of ${name} awaits approval`,
  );
}

async function proposalPage(
  { name, definition, cause, scheduledTime, startAfter, approvedBy, approval }: RunSummary,
  { digest, step, parameters, results = {}, work, inputs }: ShownProposal,
): Promise<Text[]> {
  return [
    styled("bold", name),
    "",
    ...fields({
      Errand: definition,
      Step: step,
      Cause: cause.message,
      "For the slot": scheduledTime,
      "Not before": startAfter,
      "Approved by": `${approvedBy?.join(", ") ?? "nobody yet"} (${approvedBy?.length ?? 0} of ${approval?.count})`,
      Expires: approval?.expireTime,
      Digest: digest,
    }),
    ...section("Parameters", quoted(parameters)),
    ...section("Results so far", quoted(results)),
    ...section("Will run", (await toYaml(work)).trimEnd().split("\n")),
    ...inputs.flatMap(listingsOf).flatMap(({ title, text }) => section(title, text.split("\n"))),
    "",
  ];
}

/** So that a line break or a trailing blank shows. */
function quoted(values: Values): Text[] {
  return aligned(Object.entries(values).map(([key, value]) => [key, JSON.stringify(value)]));
}

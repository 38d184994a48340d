/** Which steps `rerun --failed` runs again: those of `--redo`, or the answer to a question. */
import { UserError } from "../../client/errors.js";
import type { Name } from "../../client/find.js";
import type { RunOptions } from "../../library/link.js";
import type { LinkSession } from "../connect/link.js";
import { isInteractive } from "../terminal/print.js";

const NONE = "none";

/** Undefined if the user gives up. */
export async function withRedo(
  { link, signal }: LinkSession,
  run: Name,
  request: RunOptions,
  given: readonly string[] | undefined,
): Promise<RunOptions | undefined> {
  const offer = (given ? given.includes(NONE) : isInteractive()) ? await link.offerToResume(run, signal) : undefined;
  // A run that cannot be resumed is refused without a question.
  const choice = offer?.possible ? offer.redo : undefined;
  if (given) return { ...request, redo: stepsIn(given, choice?.kept ?? []) };
  if (!choice?.handlers.length) return request;
  const redo = await (await import("../terminal/prompt.js")).askForRedo(choice);
  return redo && { ...request, redo };
}

function stepsIn(given: readonly string[], kept: readonly string[]): readonly string[] {
  if (given.includes("")) throw new UserError(`--redo needs the name of a step, or ${NONE}`);
  if (!given.includes(NONE)) return given;
  if (kept.includes(NONE))
    throw new UserError(`--redo ${NONE} could mean the step of that name. Set spec.redo in an ErrandRun instead`);
  if (given.some((name) => name !== NONE))
    throw new UserError(`--redo ${NONE} excludes naming a step. Give one or the other`);
  return [];
}

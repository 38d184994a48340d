/** Each state has a sign as well as a colour, so that it reads without colour too. */
import type { AttemptSummary, Phase, RunBrief, State } from "../../client/types.js";
import { type Style, styled, type Text } from "../terminal/print.js";

type StateOrPhase = State | Phase | AttemptSummary["phase"];

const MARKS: Readonly<Record<StateOrPhase, readonly [sign: string, style: Style]>> = {
  Succeeded: ["✓", "green"],
  Failed: ["✗", "red"],
  Lost: ["✗", "red"],
  Stalled: ["!", "red"],
  Overdue: ["!", "yellow"],
  Running: ["●", "cyan"],
  Pending: ["○", "yellow"],
  Queued: ["○", "yellow"],
  Waiting: ["○", "yellow"],
  Canceled: ["■", "magenta"],
  Stopped: ["■", "magenta"],
  Suspended: ["‖", "blue"],
  Skipped: ["»", "dim"],
  Idle: ["·", "dim"],
};

export function sign(condition: StateOrPhase): Text {
  const [sign, style] = MARKS[condition];
  return styled(style, sign);
}

export function word(condition: StateOrPhase): Text {
  return styled(MARKS[condition][1], condition);
}

export function mark(condition: StateOrPhase): Text {
  return [sign(condition), " ", word(condition)];
}

/** Oldest first, as time is read. */
export function strip(recent: readonly RunBrief[]): Text | undefined {
  return recent.length > 0 ? recent.map(({ phase }) => sign(phase)).reverse() : undefined;
}

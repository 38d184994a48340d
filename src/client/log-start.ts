import type { LogLine } from "./types.js";

/** Names the start of a container that wrote a line, such as "attempt 2, restart 1". */
export function startOf({ attempt, restart }: Pick<LogLine, "attempt" | "restart">): string {
  return `attempt ${attempt}${restart > 0 ? `, restart ${restart}` : ""}`;
}

export const FIRST_START = startOf({ attempt: 1, restart: 0 });

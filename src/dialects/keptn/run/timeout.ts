import { parseGoDuration } from "../../../model/duration.js";
import { fieldError, invalid, ok, type Result } from "../../../model/result.js";
import { SECOND } from "../../../model/time.js";

const MAX_LENGTH = 64;
const MAX_SECONDS = 2 ** 31 - 1;

/** The whole seconds in a Go duration, rounded up. */
export function timeoutSeconds(text: string): Result<number> {
  const ms = text.length > MAX_LENGTH ? undefined : parseGoDuration(text);
  if (ms !== undefined) return ok(Math.min(Math.ceil(ms / SECOND), MAX_SECONDS));
  const shown = JSON.stringify(text.slice(0, MAX_LENGTH));
  return invalid(
    "InvalidTimeout",
    fieldError("spec.timeout", `${shown} is not a duration. Write one such as 90s, 5m or 29h`, " "),
  );
}

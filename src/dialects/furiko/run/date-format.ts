import moment from "moment";
import { isRfc3339 } from "../../../model/time.js";

const DEFAULT_FORMAT = "YYYY-MM-DDTHH:mm:ssZ";

/** Literals and `HH` are matched only so that they are passed over. */
const QUIRKS = /\[[^[]*\]|HH|(S+|Hmm(?:ss)?)|(kk?)/g;

/** Formats an RFC 3339 time in its own offset. Where Furiko departs from Moment, so does this. */
export function formatDate(text: string, format: string | undefined): string | undefined {
  if (!isRfc3339(text)) return undefined;
  const date = moment.parseZone(text, moment.ISO_8601, true);
  if (!date.isValid()) return undefined;
  return date.format(
    (format || DEFAULT_FORMAT).replace(QUIRKS, (token, literal?: string, hourFromOne?: string) => {
      if (hourFromOne) return `[${String(date.hour() + 1).padStart(token.length, "0")}]`;
      return literal ? `[${literal}]` : token;
    }),
  );
}

import { isRecord } from "../json.js";
import { invalid, ok, type Reason, type Result } from "../result.js";

/** The one layout of stored state that this version reads and writes. A new optional field needs no new format. */
const FORMAT = 1;

export type Versioned<T> = T & { readonly format: typeof FORMAT };

type Holder<Field extends string, T> = { readonly status?: { readonly [Key in Field]?: T } };

/** Reads and writes the operator's own state in one field of a status. */
export class Codec<Field extends string> {
  constructor(private readonly field: Field) {}

  /** Why the state cannot be read. To guess at a later layout could lose a run or repeat one. */
  refusal({ status }: { readonly status?: unknown }): Reason | undefined {
    const stored = isRecord(status) ? status[this.field] : undefined;
    const format = isRecord(stored) ? (stored.format ?? FORMAT) : FORMAT;
    if (format === FORMAT) return undefined;
    const found = typeof format === "number" ? `format ${format}` : "an unknown format";
    return {
      reason: "UnsupportedFormat",
      message: `status.${this.field} has ${found}, from a later version of Errand; this one reads format ${FORMAT} and leaves the object untouched. Upgrade Errand`,
    };
  }

  /** The value is undefined if nothing is stored yet. */
  decode<T>(object: Holder<Field, T>): Result<T | undefined> {
    const why = this.refusal(object);
    return why ? invalid(why.reason, why.message) : ok(object.status?.[this.field]);
  }

  /** For readers to whom state that is refused is as good as none, since they never act on this object. */
  decodeOrSkip<T>(object: Holder<Field, T>): T | undefined {
    const decoded = this.decode(object);
    return decoded.kind === "ok" ? decoded.value : undefined;
  }

  encode<T extends object>(state: T): Versioned<T> {
    return { ...state, format: FORMAT };
  }
}

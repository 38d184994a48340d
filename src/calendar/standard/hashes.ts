import { createHash } from "node:crypto";

export const FIELDS = [
  { name: "second", low: 0, high: 59 },
  { name: "minute", low: 0, high: 59 },
  { name: "hour", low: 0, high: 23 },
  { name: "day of month", low: 1, high: 31 },
  { name: "month", low: 1, high: 12 },
  { name: "day of week", low: 0, high: 6 },
] as const;

const HASH = /^H(?:\((\d+)-(\d+)\))?(?:\/(\d+))?$/i;
const DAYS_IN_EVERY_MONTH = 28;

/** Replaces `H`, `H(a-b)`, `H/n` and `H(a-b)/n` by values that depend only on `seed`. A malformed one is left as it is. */
export function expandHashes(expression: string, seed: string): string {
  const texts = expression.trim().split(/\s+/);
  const fields = texts.length === FIELDS.length ? FIELDS : FIELDS.slice(1);
  return texts
    .map((text, position) => {
      const field = fields[position];
      return field ? text.replace(/[^,]+/g, (item) => expandItem(item, field, seed)) : text;
    })
    .join(" ");
}

function expandItem(item: string, field: (typeof FIELDS)[number], seed: string): string {
  const [matched, from, to, step] = HASH.exec(item) ?? [];
  if (!matched) return item;
  const low = Number(from ?? field.low);
  const high = Number(to ?? (field.name === "day of month" && !step ? DAYS_IN_EVERY_MONTH : field.high));
  const choices = Number(step ?? high - low + 1);
  if (low < field.low || high > field.high || choices < 1 || choices > high - low + 1) return item;
  // Changing this hash would move every user's slots.
  const first = low + (createHash("sha256").update(`${seed}\n${field.name}`).digest().readUInt32BE() % choices);
  return step ? `${first}-${high}/${step}` : `${first}`;
}

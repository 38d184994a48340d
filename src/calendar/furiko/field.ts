/** One field of a Furiko cron expression. */
import xxhash from "xxhash-wasm";

const { h64 } = await xxhash();

export class CronError extends Error {}

export interface Field {
  /** Also part of the hash of `H`. */
  readonly name: string;
  readonly min: number;
  readonly max: number;
  /** The top of a bare `H`, where that is below `max`. */
  readonly hashMax?: number;
  /** The value of a number or a name. */
  readonly value?: (token: string) => number | undefined;
  /** The bounds of `a-b`, where they are not just the two values. */
  readonly range?: (from: string, to: string) => readonly [number, number];
}

/** The text to hash for a field, or undefined where `H` is switched off. */
export type Seed = (field: Field) => string | undefined;

export const WILDCARD = /^(\*\*?|\?\??)$/;
const ITEM = /^(?:(h)(?:\((\w+)-(\w+)\))?|(\w+)(?:-(\w+))?|\*\*?|\?\??|(?=\/))(?:\/(\d+))?$/;

export function numberIn(token: string, min: number, max: number): number | undefined {
  return /^\d+$/.test(token) && Number(token) >= min && Number(token) <= max ? Number(token) : undefined;
}

/** The position of an English name, written in full or with three letters. */
export function positionOf(names: readonly string[], token: string): number | undefined {
  const position = names.findIndex((name) => name === token || name.slice(0, 3) === token);
  return position < 0 ? undefined : position;
}

export function valueIn(field: Field, token: string): number {
  const value = field.value ? field.value(token) : numberIn(token, field.min, field.max);
  if (value === undefined) throw new CronError(`${token} is not a valid ${field.name}`);
  return value;
}

/** The values of one lower-case item, such as `5`, `1-9/2` or `h(0-29)`. */
export function itemValues(item: string, field: Field, seed: Seed): number[] {
  const [matched, hashed, hashFrom, hashTo, plainFrom, plainTo, stepText] = ITEM.exec(item) ?? [];
  if (!matched) throw new CronError(`"${item}" is not valid in the ${field.name} field`);
  const step = stepText === undefined ? undefined : numberIn(stepText, 1, field.max);
  if (stepText && !step) throw new CronError(`a step in the ${field.name} field must be from 1 to ${field.max}`);

  const from = hashFrom ?? plainFrom;
  const to = hashTo ?? plainTo;
  if (from && !to && !step) return [valueIn(field, from)];
  const [low, high] = boundsOf(field, from, to);
  if (low > high) throw new CronError(`the ${field.name} range ${from}-${to} runs backwards; write two ranges`);
  if (!hashed) return steps(low, high, step ?? 1);

  const pick = picker(field, seed);
  if (!step) return [low + pick((from ? high : (field.hashMax ?? high)) - low + 1)];
  // A step wider than the range could pick a start beyond it.
  if (from) return steps(low + (pick(step) % (high - low + 1)), high, step);
  // Furiko counts from 0 even in a field that begins later.
  return steps(pick(step), high, step).filter((value) => value >= low);
}

function boundsOf(field: Field, from: string | undefined, to: string | undefined): readonly [number, number] {
  if (from && to) return field.range?.(from, to) ?? [valueIn(field, from), valueIn(field, to)];
  return [from ? valueIn(field, from) : field.min, field.max];
}

function steps(first: number, last: number, step: number): number[] {
  return Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, count) => first + count * step);
}

/** Picks one of `choices`, from 0. */
function picker(field: Field, seed: Seed): (choices: number) => number {
  const text = seed(field);
  if (text === undefined) throw new CronError("H needs cronHashNames, which the dynamic configuration switches off");
  // Furiko reads the hash as signed, and an unsigned one would pick other times.
  const hash = BigInt.asIntN(64, h64(text));
  return (choices) => (Number(hash % BigInt(choices)) + choices) % choices;
}

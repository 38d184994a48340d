/** The indexes of a parallel Job, and the hashes that Furiko names their pods after. */

import { MAX_INDEX_BYTES, MAX_INDEXES } from "../../../api/furiko/limits.js";
import type { JobTemplate, ParallelIndex } from "../../../api/furiko/resources.js";
import { canonicalJson } from "../../../model/json.js";
import { memoize, perObject } from "../../../model/memoize.js";

type Parallelism = JobTemplate["parallelism"];

export interface HashedIndex {
  readonly value: ParallelIndex;
  /** Furiko's hash, unless an earlier index has the same one. */
  readonly hash: string;
}

const BASE32 = "abcdefghijklmnopqrstuvwxyz234567";
const HASH_LENGTH = 6;

/** FNV-1, not FNV-1a. */
function fnv(bytes: Uint8Array): bigint {
  return bytes.reduce((hash, byte) => BigInt.asUintN(64, hash * 0x100000001b3n) ^ BigInt(byte), 0xcbf29ce484222325n);
}

function ofText(text: string): bigint {
  return fnv(Buffer.from(text));
}

function ofNumbers(...numbers: bigint[]): bigint {
  const bytes = Buffer.alloc(8 * numbers.length);
  for (const [position, number] of numbers.entries()) bytes.writeBigUInt64LE(number, 8 * position);
  return fnv(bytes);
}

function indexHash({ indexNumber = 0, indexKey = "", matrixValues = {} }: ParallelIndex): string {
  const matrix = Object.entries(matrixValues).reduce((all, pair) => all ^ ofNumbers(...pair.map(ofText)), 0n);
  const fields = {
    IndexNumber: ofNumbers(BigInt(indexNumber)),
    IndexKey: ofText(indexKey),
    MatrixValues: ofNumbers(matrix),
  };
  const hash = Object.entries(fields).reduce(
    (all, [name, value]) => ofNumbers(all ^ ofNumbers(ofText(name), value)),
    ofText("ParallelIndex"),
  );
  // Six letters of base32 hold less than four decimal digits, which is why these hashes collide so soon.
  const digits = Buffer.from(String(hash)).readUInt32BE();
  return Array.from({ length: HASH_LENGTH }, (_, place) => BASE32[(digits >>> (27 - 5 * place)) & 31]).join("");
}

/** A hash that no other index of the Job has. */
export function distinctHash(hash: string, position: number): string {
  return `${hash.slice(0, HASH_LENGTH)}${position}`;
}

function valuesOf({ withCount, withKeys, withMatrix = {} }: NonNullable<Parallelism>): ParallelIndex[] {
  if (withCount) return Array.from({ length: withCount }, (_, indexNumber) => ({ indexNumber }));
  if (withKeys?.length) return [...new Set(withKeys)].map((indexKey) => ({ indexKey }));
  return Object.entries(withMatrix)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .reduce<Record<string, string>[]>(
      (rows, [key, values]) => rows.flatMap((row) => [...new Set(values)].map((value) => ({ ...row, [key]: value }))),
      [{}],
    )
    .map((matrixValues) => ({ matrixValues }));
}

// Hashing a thousand indexes is slow, and each write of a Job brings an equal copy of its parallelism.
const byText = memoize(64, (json: string) => named(valuesOf(JSON.parse(json))));
const byObject = perObject((parallelism: object) => byText(JSON.stringify(parallelism)));
const ONLY_INDEX = named([{ indexNumber: 0 }]);

/** In the order that the engine numbers them. Check `parallelismProblem` first for a Job that has not started. */
export function indexesOf(parallelism: Parallelism): readonly HashedIndex[] {
  return parallelism ? byObject(parallelism) : ONLY_INDEX;
}

function named(values: readonly ParallelIndex[]): HashedIndex[] {
  const taken = new Set<string>();
  return values.map((value, position) => {
    const hash = indexHash(value);
    const isTaken = taken.has(hash);
    taken.add(hash);
    return { value, hash: isTaken ? distinctHash(hash, position) : hash };
  });
}

/** Equal for equal indexes. */
export function indexIdentity({ indexNumber = 0, indexKey = "", matrixValues = {} }: ParallelIndex = {}): string {
  return canonicalJson([indexNumber, indexKey, matrixValues]);
}

export function parallelismProblem(parallelism: Parallelism): string | undefined {
  if (!parallelism) return undefined;
  const { withCount, withKeys = [], withMatrix = {} } = parallelism;
  const combinations = Object.values(withMatrix).reduce((product, { length }) => product * length, 1);
  const count = withCount || withKeys.length || combinations;
  if (count < 1 || count > MAX_INDEXES) return `gives ${count} indexes, and a Job can have 1 to ${MAX_INDEXES}`;
  let bytes = 0;
  for (const value of valuesOf(parallelism)) {
    bytes += Buffer.byteLength(JSON.stringify(value));
    if (bytes > MAX_INDEX_BYTES)
      return `gives indexes of over ${MAX_INDEX_BYTES / 1024} KiB in all; use shorter values`;
  }
  return undefined;
}

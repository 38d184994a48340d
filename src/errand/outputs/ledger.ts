/** What each errand last wrote to a target. It is kept on the target, so that it changes together with the data. */
import { compareStamp } from "../../engine/run/outputs.js";
import { isRecord } from "../../model/json.js";
import { fromTicket } from "../../model/stored/memory.js";
import type { Target } from "./data.js";

export const LEDGER_ANNOTATION = "errand.dev/written";

export interface LedgerEntry {
  readonly errand: string;
  readonly definitionUid: string;
  readonly logicalTime: number;
  readonly keys: readonly string[];
  readonly labels: readonly string[];
  readonly annotations: readonly string[];
}

/** A damaged ledger reads as empty: the next write then removes nothing, and mends it. */
export function ledgerOf(target: Target | undefined): LedgerEntry[] {
  try {
    const ledger: unknown = JSON.parse(target?.metadata.annotations?.[LEDGER_ANNOTATION] ?? "[]");
    return Array.isArray(ledger) && ledger.every(isEntry) ? ledger.map(fromTicket) : [];
  } catch {
    return [];
  }
}

export function ledgerText(ledger: readonly LedgerEntry[]): string {
  return JSON.stringify(
    ledger.map(({ errand, definitionUid, logicalTime, ...rest }) => ({
      errand,
      definitionUid,
      ticket: logicalTime,
      ...rest,
    })),
  );
}

function isEntry(value: unknown): value is Omit<LedgerEntry, "logicalTime"> & { ticket: number } {
  if (!isRecord(value)) return false;
  const { errand, definitionUid, ticket, keys, labels, annotations } = value;
  return Number.isFinite(ticket) && [[errand, definitionUid], keys, labels, annotations].every(isTextList);
}

function isTextList(value: unknown): boolean {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}

/** Errands that share a target compete only where they write the same keys. */
export function verdictOn(ledger: readonly LedgerEntry[], mine: LedgerEntry): ReturnType<typeof compareStamp> {
  const verdicts = ledger
    .filter(({ errand, keys }) => errand === mine.errand || keys.some((key) => mine.keys.includes(key)))
    .map((rival) => compareStamp(rival, mine));
  return verdicts.find((verdict) => verdict !== "write") ?? "write";
}

/** What an errand writes becomes its own, so that no other errand removes it later. */
export function recorded(ledger: readonly LedgerEntry[], mine: LedgerEntry): LedgerEntry[] {
  const others = ledger
    .filter(({ errand }) => errand !== mine.errand)
    .map((other) => {
      const kept = (part: "keys" | "labels" | "annotations"): string[] =>
        other[part].filter((name) => !mine[part].includes(name));
      return { ...other, keys: kept("keys"), labels: kept("labels"), annotations: kept("annotations") };
    });
  return [...others, mine];
}

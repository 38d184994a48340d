import { groupBy } from "../../client/types.js";
import { render, styled, type Text } from "../terminal/print.js";

const GAP = 3;

export interface Column<T> {
  readonly title: string;
  cell(item: T): Text | undefined;
  /** Left out if no row has anything in it. */
  readonly optional?: boolean;
}

export function table<T>(columns: readonly Column<T>[], items: readonly T[]): Text[] {
  const filled = columns
    .map((column) => ({ ...column, cells: items.map((item) => column.cell(item) || undefined) }))
    .filter(({ optional, cells }) => !optional || cells.some(Boolean));
  const rows = items.map((_item, row) =>
    filled.map(({ cells, optional }) => cells[row] ?? (optional ? "" : styled("dim", "-"))),
  );
  return aligned([filled.map(({ title }) => styled("dim", title)), ...rows]);
}

export function aligned(rows: readonly (readonly Text[])[]): Text[] {
  const lengths = rows.map((row) => row.map((cell) => render(cell, false).length));
  const widths: number[] = [];
  for (const row of lengths)
    for (const [column, length] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, length);
  const padding = (row: number, column: number): string =>
    " ".repeat((widths[column] ?? 0) - (lengths[row]?.[column] ?? 0) + GAP);
  return rows.map((cells, row) => {
    const last = lengths[row]?.findLastIndex((length) => length > 0) ?? 0;
    return cells.map((cell, column) => (column < last ? [cell, padding(row, column)] : cell));
  });
}

/** Labels and their values. A label with no value is left out. */
export function fields(entries: Readonly<Record<string, Text | undefined>>): Text[] {
  return aligned(Object.entries(entries).flatMap(([label, value]) => (value ? [[styled("dim", label), value]] : [])));
}

/** A heading with its lines under it, or nothing if there are none. */
export function section(title: string, lines: readonly Text[]): Text[] {
  return lines.length === 0 ? [] : ["", styled("bold", title), ...lines.map((line) => ["  ", line])];
}

/** Breaks at spaces, in a terminal. */
export function wrapped(text: string, indent: number): string[] {
  const width = Math.max(40, Math.min(process.stdout.columns || Infinity, 120) - indent - 1);
  if (!process.stdout.isTTY) return [text];
  return text.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S+`, "gs")) ?? [];
}

export interface SharedNote {
  readonly text: string;
  /** Such as `CronJob backup`. */
  readonly about: readonly string[];
}

/** Each note once, with all that it is about. */
export function notesOf(
  sources: readonly { readonly from: string; readonly notes: readonly string[] }[],
): SharedNote[] {
  const all = sources.flatMap(({ from, notes }) => notes.map((text) => ({ from, text })));
  return [...groupBy(all, ({ text }) => text)].map(([text, same]) => ({ text, about: same.map(({ from }) => from) }));
}

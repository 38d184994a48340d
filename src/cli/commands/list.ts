import { type DefinitionSummary, keyOf, type Ref, type RunSummary } from "../../client/types.js";
import type { Overview } from "../../library/link.js";
import { nothingIn, sayForbidden, selectedBy } from "../connect/cluster.js";
import { overLink } from "../connect/link.js";
import { EXIT, type ExitCode, type LookFlags } from "../program/command.js";
import { definitionTable, runTable } from "../render/lists.js";
import { printData } from "../terminal/data.js";
import { hasColour, printLines, render, say, type Text, write } from "../terminal/print.js";
import { isScreen, keepDrawing, keepStreaming } from "../terminal/watch.js";
import { printSets } from "./sets.js";

interface ListSource<T extends Ref> {
  readonly of: "definitions" | "runs";
  readonly empty: string;
  all(): T[];
  one(ref: Ref): T | undefined;
  table(items: readonly T[]): Text[];
}

export function list(flags: LookFlags & { readonly runs?: boolean; readonly sets?: boolean }): Promise<ExitCode> {
  if (flags.sets) return printSets(flags);
  return overLink(flags, async ({ link, signal }) => {
    const isSelected = selectedBy(flags);
    const view = await link.overview(flags, signal);
    sayForbidden(view);
    const isOfSelected = ({ definition: name = "", ...run }: RunSummary): boolean =>
      flags.selector === undefined || isSelected(view.summary({ ...run, name }));
    const matching = flags.selector === undefined ? "" : ` for ${flags.selector}`;
    const { allNamespaces = false } = flags;
    if (flags.runs) {
      await show<RunSummary>(view, flags, {
        of: "runs",
        empty: nothingIn(`runs${matching}`, link, flags),
        all: () => view.runs().filter(isOfSelected),
        one: (ref) => [view.run(ref) ?? []].flat().find(isOfSelected),
        table: (items) => runTable(items, allNamespaces ? "cluster" : "namespace", Date.now()),
      });
    } else {
      await show<DefinitionSummary>(view, flags, {
        of: "definitions",
        empty: nothingIn(`errands${matching}`, link, flags),
        all: () => view.definitions().filter(isSelected),
        one: (ref) => [view.summary(ref)].find(isSelected),
        table: (items) => definitionTable(items, allNamespaces, Date.now()),
      });
    }
    return EXIT.success;
  });
}

async function show<T extends Ref>(view: Overview, flags: LookFlags, listing: ListSource<T>): Promise<void> {
  const { output, watch } = flags;
  if (watch && (output || !isScreen())) return stream(view, flags, listing);
  if (watch) {
    return keepDrawing(view, () => {
      const items = listing.all();
      return items.length > 0 ? listing.table(items) : [listing.empty];
    });
  }
  const items = listing.all();
  if (output) return printData({ items }, output);
  if (items.length === 0) return say(listing.empty);
  // A row that wraps spoils the table, and `get` has the whole message.
  const width = (process.stdout.isTTY && process.stdout.columns) || Infinity;
  return write(
    listing
      .table(items)
      .map((row) => `${render(row, hasColour(process.stdout), width)}\n`)
      .join(""),
  );
}

/** Everything once, then each item whenever it changes. */
function stream<T extends Ref>(view: Overview, { output }: LookFlags, listing: ListSource<T>): Promise<void> {
  const known = new Map<string, string>();
  let headed = false;
  let printed = Promise.resolve();
  const report = (refs: readonly Ref[]): void => {
    const updated: T[] = [];
    const deleted: Ref[] = [];
    for (const ref of refs) {
      const [item, before] = [listing.one(ref), known.get(keyOf(ref))];
      if (item) known.set(keyOf(ref), JSON.stringify(item));
      else if (known.delete(keyOf(ref))) deleted.push(ref);
      if (item && known.get(keyOf(ref)) !== before) updated.push(item);
    }
    printed = printed.then(async () => {
      if (output) {
        for (const item of updated) await printData({ type: "updated", item }, output, true);
        for (const item of deleted) await printData({ type: "deleted", item }, output, true);
        return;
      }
      const rows = updated.length > 0 ? listing.table(updated).slice(headed ? 1 : 0) : [];
      headed ||= rows.length > 0;
      await printLines([...rows, ...deleted.map(({ name }) => `${name}   deleted`)]);
    });
  };
  const streaming = keepStreaming(view);
  report(listing.all());
  view.subscribe((event) => event.type === "changed" && report(event[listing.of]));
  return streaming;
}

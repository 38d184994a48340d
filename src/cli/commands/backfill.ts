import { prepareRun } from "../../client/actions.js";
import { type BackfillRange, type BackfillSlot, planBackfill, undecided } from "../../client/backfill.js";
import { summarize } from "../../client/definitions.js";
import { DialectCache } from "../../client/dialect-cache.js";
import { present, UserError } from "../../client/errors.js";
import { findDefinition, nameIn, readable, selectorForRunsOf } from "../../client/find.js";
import { Policies } from "../../client/policies.js";
import { skipsOf } from "../../client/slots.js";
import { count } from "../../client/words.js";
import { inCluster } from "../connect/cluster.js";
import { EXIT, type ExitCode, type RunFlags } from "../program/command.js";
import { type Column, table } from "../render/table.js";
import { requestOf } from "../runs/request.js";
import { printData } from "../terminal/data.js";
import { printLines, say } from "../terminal/print.js";

type Row = BackfillSlot & { run?: string };

const COLUMNS: readonly Column<Row>[] = [
  { title: "SLOT", cell: ({ time }) => time },
  { title: "SO FAR", cell: ({ state }) => state },
  { title: "RUN", cell: ({ run, wanted }) => run ?? (wanted ? "to be made" : undefined) },
];

export async function backfill(
  name: string,
  flags: RunFlags & BackfillRange & { readonly apply?: boolean },
): Promise<ExitCode> {
  const { apply = false, output } = flags;
  const request = await requestOf(flags);
  return inCluster(flags, async (cluster) => {
    const found = await findDefinition(cluster, nameIn(cluster, name));
    const { adapter, at } = found;
    if (!adapter.isNative) throw new UserError(`a ${readable(found).kind} has no backfill. Convert it to an Errand`);
    const alone = { runSelector: await selectorForRunsOf(cluster, found) };
    const cache = await DialectCache.open(cluster, adapter, { namespaces: [at.namespace], atLeast: at, alone });
    const facts = present(cache.definition(at), at);
    const skips = await skipsOf(cluster, await Policies.read(cluster), summarize(facts));
    if (skips.doubt && !flags.again) throw new UserError(`${skips.doubt}. With --again no slot is passed over`);
    const items: Row[] = planBackfill(facts, skips, flags);
    const open = flags.again || flags.unknown ? 0 : undecided(items, facts).length;
    const choice = `${count(open, "slot")} may have succeeded before the record begins. Add --unknown run or --unknown skip`;
    if (apply && open > 0) throw new UserError(choice);
    const wanted = items.filter((slot) => slot.wanted);
    try {
      for (const slot of apply ? wanted : []) {
        const prepared = await prepareRun(cluster, found, { ...request, backfill: Date.parse(slot.time) });
        await prepared.submit();
        slot.run = prepared.ref.name;
      }
    } finally {
      await (output
        ? printData({ items, applied: apply }, output)
        : printLines(items.length > 0 ? table(COLUMNS, items) : []));
    }
    const unknown = items.filter(({ state }) => state === "Unknown").length;
    if (open > 0) say(choice);
    else if (unknown > 0 && !flags.unknown)
      say(`Unknown: ${count(unknown, "slot")} older than the record of those that succeeded, which may have run`);
    if (wanted.length === 0)
      say(items.length > 0 ? "No slot is missing. --again runs them all" : "It has no past slot then");
    else if (!apply) say(`Nothing was changed. Add --apply to make ${count(wanted.length, "run")}`);
    return EXIT.success;
  });
}

/** `list --sets` and `get set/NAME`. */
import { UserError } from "../../client/errors.js";
import { findSet, listSets, type SetException, type SetSummary } from "../../client/sets.js";
import { span } from "../../client/words.js";
import { selectedBy } from "../connect/cluster.js";
import { overLink, requireKubeconfig } from "../connect/link.js";
import { EXIT, type ExitCode, type LookFlags } from "../program/command.js";
import { type Column, fields, section, table } from "../render/table.js";
import { printData } from "../terminal/data.js";
import { printLines, type Style, say, styled, type Text } from "../terminal/print.js";

const STYLES: Readonly<Record<SetSummary["state"], Style>> = { Ready: "green", Reconciling: "yellow", Stalled: "red" };

const stateOf = ({ state }: SetSummary): Text => styled(STYLES[state], state);

const SET_COLUMNS: readonly Column<SetSummary>[] = [
  { title: "NAME", cell: ({ name }) => name },
  { title: "STATE", cell: stateOf },
  { title: "READY", cell: ({ ready, namespaces }) => `${ready}/${namespaces}` },
  { title: "SELECTOR", cell: ({ namespaceSelector }) => namespaceSelector },
  { title: "AGE", cell: ({ createTime }) => span(Date.now() - Date.parse(createTime)) },
  { title: "MESSAGE", cell: ({ message }) => message },
];

const EXCEPTION_COLUMNS: readonly Column<SetException>[] = [
  { title: "NAMESPACE", cell: ({ namespace }) => namespace },
  { title: "STATE", cell: ({ state }) => state },
  { title: "MESSAGE", cell: ({ message }) => message },
];

function refuseWatch({ watch }: LookFlags): void {
  if (watch) throw new UserError("sets cannot be watched here. Use kubectl get errandsets -w");
}

export function printSets(flags: LookFlags): Promise<ExitCode> {
  refuseWatch(flags);
  return overLink(flags, async (session) => {
    const items = (await listSets(requireKubeconfig(session, "listing sets"))).filter(selectedBy(flags));
    if (flags.output) await printData({ items }, flags.output);
    else if (items.length > 0) await printLines(table(SET_COLUMNS, items));
    else say("No ErrandSets");
    return EXIT.success;
  });
}

export function printSet(name: string, flags: LookFlags): Promise<ExitCode> {
  refuseWatch(flags);
  return overLink(flags, async (session) => {
    const set = await findSet(requireKubeconfig(session, "showing a set"), name);
    await (flags.output ? printData(set, flags.output) : printLines(setPage(set)));
    return EXIT.success;
  });
}

function setPage(set: SetSummary): Text[] {
  return [
    [styled("bold", set.name), styled("dim", "  ErrandSet")],
    "",
    ...fields({
      State: [stateOf(set), `  ${set.message}`],
      Selector: set.namespaceSelector,
      Namespaces: String(set.namespaces),
    }),
    ...section("Not ready", set.exceptions.length > 0 ? table(EXCEPTION_COLUMNS, set.exceptions) : []),
  ];
}

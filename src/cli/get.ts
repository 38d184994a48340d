import { placeOf } from "../client/find.js";
import { followRun } from "../client/follow.js";
import { detailOfRun } from "../client/runs.js";
import type { RunDetail } from "../client/types.js";
import { View } from "../client/view.js";
import type { LookFlags } from "./commands/flags.js";
import { printData } from "./data.js";
import { EXIT, type ExitCode } from "./failure.js";
import { isScreen, keepDrawing, keepStreaming } from "./live.js";
import { findEither, inCluster, present, viewAround } from "./lookup.js";
import { definitionPage, runPage } from "./render/details.js";
import { printLines, type Text } from "./terminal.js";
import { fromClusterOrServer, type ServerFlags, UNTIL_DONE } from "./through-server.js";

export function get(name: string, flags: LookFlags & ServerFlags): Promise<ExitCode> {
  return fromClusterOrServer(
    flags,
    () => getInCluster(name, flags),
    async (link) => {
      for await (const message of link.events(name, { logs: false, follow: flags.watch === true }, UNTIL_DONE)) {
        if (message.type === "run") await show(message.run, runPage, flags);
      }
      return EXIT.success;
    },
  );
}

function getInCluster(name: string, flags: LookFlags): Promise<ExitCode> {
  return inCluster(flags, async (place) => {
    const found = await findEither(place, name);
    if ("run" in found) {
      let run = detailOfRun(found.adapter, found.run);
      if (!flags.watch) return show(run, runPage, flags);
      const at = { namespace: run.namespace, name: run.definition ?? run.name };
      const view = await View.around({ ...place, adapters: [found.adapter] }, at);
      const onChange = (latest: RunDetail): void => {
        run = latest;
      };
      // The view reports a lost connection itself.
      await followRun(place, placeOf(found), { exists: true, onChange, onWarning: () => {} });
      return keepShowing(view, () => view.run(run) && run, runPage, flags);
    }
    const { view, ref } = await viewAround(place, found);
    if (flags.watch) return keepShowing(view, () => view.definition(ref), definitionPage, flags);
    return show(present(view.definition(ref), ref), definitionPage, flags);
  });
}

type Page<T> = (item: T, now: number) => Text[];

async function show<T>(item: T, page: Page<T>, { output, watch }: LookFlags): Promise<ExitCode> {
  await (output ? printData(item, output, watch) : printLines([...page(item, Date.now()), ...(watch ? [""] : [])]));
  return EXIT.success;
}

async function keepShowing<T>(
  view: View,
  read: () => T | undefined,
  page: Page<T>,
  flags: LookFlags,
): Promise<ExitCode> {
  if (!flags.output && isScreen()) {
    await keepDrawing(view, () => {
      const item = read();
      return item ? page(item, Date.now()) : ["It has been deleted."];
    });
    return EXIT.success;
  }
  let shown = "";
  const showIfChanged = (): void => {
    const item = read();
    if (item && JSON.stringify(item) !== shown) void show(item, page, flags);
    shown = JSON.stringify(item);
  };
  showIfChanged();
  view.subscribe(showIfChanged);
  await keepStreaming(view);
  return EXIT.success;
}

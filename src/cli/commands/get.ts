import { present } from "../../client/errors.js";
import { findEither, nameIn } from "../../client/find.js";
import { followRun } from "../../client/follow.js";
import { detailOfRun } from "../../client/runs.js";
import { setNameIn } from "../../client/sets.js";
import { View, viewAround } from "../../client/view.js";
import type { ErrandView } from "../../library/link.js";
import { inCluster } from "../connect/cluster.js";
import { fromClusterOrServer, UNTIL_DONE } from "../connect/link.js";
import { EXIT, type ExitCode, type LookFlags } from "../program/command.js";
import { definitionPage, runPage } from "../render/details.js";
import { printData } from "../terminal/data.js";
import { printLines, type Text } from "../terminal/print.js";
import { isScreen, keepDrawing, keepStreaming, type Watched } from "../terminal/watch.js";
import { printSet } from "./sets.js";

export function get(name: string, flags: LookFlags): Promise<ExitCode> {
  const set = setNameIn(name);
  if (set !== undefined) return printSet(set, flags);
  return fromClusterOrServer(
    flags,
    () => getInCluster(name, flags),
    async (link) => {
      const at = await link.lookUp(name, UNTIL_DONE);
      if (!at.isRun) return showErrand(await link.viewOf(at, UNTIL_DONE), flags);
      for await (const message of link.events(at, { logs: false, follow: flags.watch === true }, UNTIL_DONE)) {
        if (message.type === "run") await show(message.run, runPage, flags);
      }
      return EXIT.success;
    },
  );
}

function getInCluster(name: string, flags: LookFlags): Promise<ExitCode> {
  return inCluster(flags, async (connected) => {
    const cluster = { ...connected, fromWatchCache: !flags.watch };
    const found = await findEither(cluster, nameIn(cluster, name));
    if ("run" in found) {
      let run = detailOfRun(found.adapter, found.run);
      if (!flags.watch) return show(run, runPage, flags);
      const at = { namespace: run.namespace, name: run.definition ?? run.name };
      const view = await View.around(cluster, { adapter: found.adapter, at }, true);
      // The view reports a lost connection itself.
      followRun(cluster, found, { logs: false, follow: true }, async (event) => {
        if (event.type === "run") run = event.run;
      }).catch(() => {});
      return keepShowing(view, () => view.run(run) && run, runPage, flags);
    }
    return showErrand(await viewAround(cluster, found, false), flags);
  });
}

function showErrand({ view, ref }: ErrandView, flags: LookFlags): Promise<ExitCode> {
  if (flags.watch) return keepShowing(view, () => view.definition(ref), definitionPage, flags);
  return show(present(view.definition(ref), ref), definitionPage, flags);
}

type Renderer<T> = (item: T, now: number) => Text[];

async function show<T>(item: T, page: Renderer<T>, { output, watch }: LookFlags): Promise<ExitCode> {
  await (output ? printData(item, output, watch) : printLines([...page(item, Date.now()), ...(watch ? [""] : [])]));
  return EXIT.success;
}

async function keepShowing<T>(
  view: Watched,
  read: () => T | undefined,
  page: Renderer<T>,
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
  const streaming = keepStreaming(view);
  showIfChanged();
  view.subscribe(showIfChanged);
  await streaming;
  return EXIT.success;
}

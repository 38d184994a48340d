import { errands, SET_SUSPENDED_ANNOTATION } from "../../api/errand/resources.js";
import { setSuspended } from "../../client/actions.js";
import { explainError, UserError } from "../../client/errors.js";
import { type FoundDefinition, findDefinition, type Name, nameIn } from "../../client/find.js";
import type { DefinitionSummary, Ref } from "../../client/types.js";
import { series } from "../../client/words.js";
import type { Client } from "../../kube/client/client.js";
import { controllerOf, type KubeObject } from "../../kube/objects.js";
import { HANDED_BACK_ANNOTATION } from "../../migrate/cronjobs/state.js";
import { declaredValue, managersOf, readWithManagers } from "../../migrate/deploy-source.js";
import { formatTime, type Instant, parseTime } from "../../model/time.js";
import { inCluster, nothingIn, selectedBy, viewOf } from "../connect/cluster.js";
import { overLink } from "../connect/link.js";
import type { ServerFlags } from "../connect/session.js";
import { EXIT, type ExitCode, type LookFlags } from "../program/command.js";
import { print, say, styled } from "../terminal/print.js";

export function cancel(name: string, flags: ServerFlags & { readonly all?: boolean }): Promise<ExitCode> {
  return overLink(flags, async ({ link, signal }) => {
    const cancelRun = async (run: Name): Promise<void> => {
      if (await link.cancel(run, signal)) return print(`${run.name} is being canceled`);
      // Through the server, someone may cancel a run that they may not get.
      const ended = await link.get(run, signal).catch(() => undefined);
      say(`${run.name} has already finished${ended ? `: ${ended.phase}` : ""}`);
    };
    const named = await link.lookUp(name, signal);
    if (named.isRun) return cancelRun(named).then(() => EXIT.success);
    // Newest first: canceling the active run first would let a queued one start.
    const runs = (await link.runsOf(named, signal)).filter(({ finishTime }) => !finishTime);
    if (runs.length === 0) say(`${name} has no unfinished run`);
    if (runs.length > 1 && !flags.all) {
      const names = series(
        runs.map((run) => `${run.name} (${run.phase}: ${run.reason ?? "new"})`),
        "and",
      );
      throw new UserError(
        `${name} has ${runs.length} unfinished runs: ${names}. Name the one to cancel, or add --all to cancel the queued ones too`,
      );
    }
    for (const run of runs) await cancelRun(run);
    return EXIT.success;
  });
}

export function suspend(
  name: string | undefined,
  suspended: boolean,
  flags: LookFlags & { readonly until?: Instant },
): Promise<ExitCode> {
  const { selector, allNamespaces, until } = flags;
  const done = !suspended ? "resumed" : until === undefined ? "suspended" : `suspended until ${formatTime(until)}`;
  return inCluster(flags, async (cluster) => {
    if ((name === undefined) === (selector === undefined && !allNamespaces))
      throw new UserError("either name one errand, or choose errands with -l or -A");
    const change = async (target: Name, summary?: DefinitionSummary): Promise<void> => {
      const found = await findDefinition(cluster, target);
      const shown = `${allNamespaces ? `${target.namespace}/` : ""}${target.name}`;
      const why = summary && whySpared(found, summary, suspended, until);
      if (why) return say(`${shown} is left as it is: ${why}. Name it to change it`);
      const { object, adapter } = found;
      const undoer =
        object && adapter.isNative && (await whoWillUndo(cluster.client, object, suspended && until === undefined));
      await setSuspended(cluster, found, suspended, until);
      await print(`${shown} ${done}`);
      if (undoer) say(styled("yellow", `${shown}: ${undoer}`));
    };
    if (name !== undefined) return change(nameIn(cluster, name)).then(() => EXIT.success);

    const isSelected = selectedBy(flags);
    const canSuspend = ({ dialect }: Ref): boolean =>
      cluster.adapters.some((it) => it.dialect.name === dialect && it.can.suspend);
    const chosen = (await viewOf(cluster, flags)).definitions().filter(isSelected).filter(canSuspend);
    if (chosen.length === 0)
      throw new UserError(nothingIn(`errands${selector ? ` for ${selector}` : ""}`, cluster, flags));
    let code: ExitCode = EXIT.success;
    // One that is refused must not leave the rest as they were.
    for (const target of chosen) {
      await change(target, target).catch((error: unknown) => {
        say(`${target.namespace}/${target.name}: ${explainError(error)}`);
        code = EXIT.badInput;
      });
    }
    return code;
  });
}

/** A command for many errands must not start one that somebody stopped for a reason of their own. */
function whySpared(
  { object }: FoundDefinition,
  { suspended, suspendedUntil }: DefinitionSummary,
  suspends: boolean,
  until: Instant | undefined,
): string | undefined {
  if (!suspended) return undefined;
  if (!suspends) return object?.metadata.annotations?.[HANDED_BACK_ANNOTATION] && "its CronJob runs the schedule again";
  const isLonger = until !== undefined && (parseTime(suspendedUntil) ?? Number.POSITIVE_INFINITY) > until;
  return isLonger ? "it is suspended for longer" : undefined;
}

/** Who will put `triggers.suspend` back, and the cure. Ask before the write, which takes the field from its manager. */
async function whoWillUndo(client: Client, errand: KubeObject, suspend: boolean): Promise<string | undefined> {
  const { annotations = {} } = errand.metadata;
  const held = annotations[SET_SUSPENDED_ANNOTATION];
  if (held && !suspend) {
    const cure =
      held === "template" ? "Remove triggers.suspend from its template" : "Label the namespace so that it matches";
    return `ErrandSet ${controllerOf(errand)?.name} will suspend it again at once. ${cure}`;
  }
  const live = await readWithManagers(client, errands, errand.metadata);
  if (!live || (await declaredValue(client, live, ["spec", "triggers", "suspend"])) !== !suspend) return undefined;
  const tools = managersOf(live).join(" or ") || "kubectl apply";
  return `${tools} will undo this, or fail on it, when it next applies the Errand, whose source says suspend: ${!suspend}. Remove that line there, deploy, and run this again`;
}

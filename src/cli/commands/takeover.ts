import { UserError } from "../../client/errors.js";
import { series } from "../../client/words.js";
import { planCronJobs } from "../../migrate/cronjobs/plan.js";
import type { Danger } from "../../migrate/takeover/handover/handover.js";
import { planRelease } from "../../migrate/takeover/release.js";
import type { PlanStep } from "../../migrate/takeover/steps.js";
import { planTakeover } from "../../migrate/takeover/takeover.js";
import type { PodSettings } from "../../workload/pod-settings.js";
import { type ClusterFlags, inSession } from "../connect/session.js";
import { type DataFormat, EXIT, type ExitCode } from "../program/command.js";
import { notesOf } from "../render/table.js";
import { printData } from "../terminal/data.js";
import { print, printLines, say, styled, type Text } from "../terminal/print.js";

interface PlanFlags extends ClusterFlags {
  readonly apply?: boolean;
  readonly force?: boolean;
  readonly output?: DataFormat;
}

interface TakeoverPlan {
  readonly dangers: readonly Danger[];
  readonly steps: readonly PlanStep[];
}

interface CronJobFlags extends PlanFlags {
  readonly all?: boolean;
  readonly allNamespaces?: boolean;
  readonly undo?: boolean;
}

export async function takeoverCronJobs(names: readonly string[], flags: CronJobFlags): Promise<ExitCode> {
  const { all = false, allNamespaces, undo = false } = flags;
  if (all === names.length > 0) throw new UserError("name the CronJobs to move, or give --all, but not both");
  if (allNamespaces && !all)
    throw new UserError("-A goes with --all. For CronJobs by name, give their namespace with -n");

  return inSession(flags, async ({ client, namespace }) => {
    const selection = { namespace: allNamespaces ? undefined : namespace, names };
    const { differences, ...plan } = await planCronJobs(client, selection, undo ? "back" : "over");
    const notes = notesOf(differences);
    const lines = notes.map(({ about, text }) => `${series(about, "and")}: ${text}`);
    if (!flags.output && !undo) await printLines(section("Will differ", lines));
    const rest = plan.dangers.some(({ blocks }) => blocks) ? ", but for those that cannot be moved" : "";
    return carryOut(plan, flags, { notes }, `The schedules are with ${undo ? "the CronJobs" : "Errand"}${rest}.`);
  });
}

export async function takeover(
  dialect: string,
  names: readonly string[],
  flags: CronJobFlags & Omit<PodSettings, "collectorImage">,
): Promise<ExitCode> {
  if (names.length > 0 || flags.all || flags.allNamespaces || flags.namespace || flags.undo)
    throw new UserError(`names, --all, -n, -A and --undo are only for cronjob; ${dialect} is taken over as a whole`);
  return inSession(flags, async ({ client, signal }) => {
    const { adopted, starts, ...plan } = await planTakeover(client, dialect, { ...flags, collectorImage: "" }, signal);
    if (!flags.output) await printLines([...section("Will be adopted", adopted), ...section("Will start", starts)]);
    return carryOut(
      plan,
      flags,
      { adopted, starts },
      `Now add ${dialect} to the chart's dialects, or run Errand with --dialects ${dialect}.`,
    );
  });
}

export function release(flags: PlanFlags & { readonly namespaces?: readonly string[] }): Promise<ExitCode> {
  return inSession(flags, async ({ client }) =>
    carryOut(await planRelease(client, flags.namespaces), flags, {}, "No finalizer of Errand's is left."),
  );
}

async function carryOut(
  { dangers, steps }: TakeoverPlan,
  flags: PlanFlags,
  findings: object,
  lastWord: string,
): Promise<ExitCode> {
  const descriptions = steps.map(({ description }) => description);
  const blocked = dangers.some(({ blocks }) => blocks) && !flags.force;
  const applies = flags.apply === true && !blocked;
  const tell = (lines: readonly Text[]): Promise<void> | undefined => (flags.output ? undefined : printLines(lines));
  const warnings = dangers.map(({ message, blocks }) => (blocks ? [styled("red", "Blocks: "), message] : message));
  await tell([...section("Dangers", warnings), ...(applies ? [] : section("Steps", descriptions))]);

  for (const step of applies ? steps : []) {
    await tell([step.description]);
    await step.perform();
  }
  if (flags.output) {
    const listed = dangers.map(({ message, blocks = false }) => ({ message, blocks }));
    await printData({ ...findings, dangers: listed, steps: descriptions, applied: applies }, flags.output);
  } else if (applies || (steps.length === 0 && !blocked)) await print(lastWord);
  else if (!flags.apply) await print("Nothing was changed. Add --apply to take these steps.");
  if (!flags.apply || applies) return EXIT.success;
  say("Nothing was changed. Deal with what blocks it, or add --force.");
  return EXIT.badInput;
}

function section(title: string, items: readonly Text[]): Text[] {
  const lines = items.length > 0 ? items.map((item) => ["  - ", item]) : [styled("dim", "  nothing")];
  return [styled("bold", title), ...lines, ""];
}

import type { Danger } from "../dialects/contract/handover.js";
import type { PodSettings } from "../dialects/shared/pod/pod-settings.js";
import { planRelease } from "../takeover/release.js";
import type { Step } from "../takeover/steps.js";
import { planTakeover } from "../takeover/takeover.js";
import type { DataFormat } from "./commands/flags.js";
import { printData } from "./data.js";
import { EXIT, type ExitCode } from "./failure.js";
import { type ClusterFlags, inSession } from "./session.js";
import { print, printLines, say, styled, type Text } from "./terminal.js";

interface PlanFlags extends ClusterFlags {
  readonly apply?: boolean;
  readonly force?: boolean;
  readonly output?: DataFormat;
}

interface Plan {
  readonly dangers: readonly Danger[];
  readonly steps: readonly Step[];
}

export function takeover(dialect: string, flags: PlanFlags & Omit<PodSettings, "collectorImage">): Promise<ExitCode> {
  return inSession(flags, async ({ client, signal }) => {
    const { adopted, starts, ...plan } = await planTakeover(client, dialect, { ...flags, collectorImage: "" }, signal);
    if (!flags.output) await printLines([...section("Will be adopted", adopted), ...section("Will start", starts)]);
    return carryOut(plan, flags, { adopted, starts }, `Now run Errand with --dialects ${dialect}.`);
  });
}

export function release(flags: PlanFlags & { readonly namespaces?: readonly string[] }): Promise<ExitCode> {
  return inSession(flags, async ({ client }) =>
    carryOut(await planRelease(client, flags.namespaces), flags, {}, "No finalizer of Errand's is left."),
  );
}

async function carryOut(
  { dangers, steps }: Plan,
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

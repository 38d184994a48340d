import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../client/errors.js";
import { pendingRollouts } from "../../client/pending-rollouts.js";
import type { Ref, WaitProgress } from "../../client/types.js";
import type { ErrandView } from "../../library/link.js";
import type { NamespacedCluster } from "../connect/cluster.js";
import { overLink, requireKubeconfig } from "../connect/link.js";
import { EXIT, type ExitCode, type WaitFlags } from "../program/command.js";
import { sign, word } from "../render/marks.js";
import { connectionFlags, eventsFor, report, untilInterrupted } from "../runs/report.js";
import { printData } from "../terminal/data.js";
import { render, say, styled, type Text } from "../terminal/print.js";

const ROLLOUT_POLL_MS = 500;

export function wait(name: string, flags: WaitFlags): Promise<ExitCode> {
  return overLink(flags, async (session) => {
    const { link, signal } = session;
    const named = await link.lookUp(name, signal);
    if (named.isRun) return report(session, named, link.events(named, eventsFor(flags), signal), flags);
    if (flags.logs) throw new UserError(`--logs needs a run's name. For the latest run, use "errand logs -f ${name}"`);
    if (flags.result !== undefined)
      throw new UserError(`--result needs a run's name. To list them: errand get ${name}`);
    const first = await link.viewOf(named, signal);
    const { view, ref } = first;
    const { triggers, warning } = view.definition(ref) ?? {};
    const cluster =
      triggers?.afterRollout && requireKubeconfig(session, "waiting for an errand that follows a rollout");
    if (warning) say([styled("yellow", "Warning: "), warning]);
    if (view.isPartial && (triggers?.after || triggers?.onChange))
      say(styled("dim", "Its upstreams are not waited for, since you may not list errands"));
    const outcome = async (): Promise<ExitCode> => {
      if (cluster && !(await rolloutsAreServed(cluster, first))) return EXIT.runDidNotSucceed;
      // The first view may not have heard of the run that has just started.
      const current = cluster ? await link.viewOf(named, signal) : first;
      const progress = await settled(current);
      const detail = current.view.definition(ref);
      if (!progress) say(`${ref.name}: deleted`);
      if (detail && flags.output) await printData(detail, flags.output);
      return progress?.succeeded ? EXIT.success : EXIT.runDidNotSucceed;
    };
    return untilInterrupted(
      session,
      outcome(),
      flags,
      `To see what it waits for: errand why ${ref.name}${connectionFlags(ref.namespace, flags)}`,
    );
  });
}

/** Waits until a run has started for each new pod template. False if none will, so that no earlier success passes for it. */
async function rolloutsAreServed({ client, signal }: NamespacedCluster, { view, ref }: ErrandView): Promise<boolean> {
  for (let last = ""; ; await sleep(ROLLOUT_POLL_MS, undefined, { signal })) {
    const pending = await pendingRollouts(client, ref);
    if (pending.length === 0) return true;
    const { state, message, unreached } = view.progress(ref) ?? {};
    const failed = pending.find(({ hasFailed }) => hasFailed);
    if (failed || unreached || state === "Stalled" || view.definition(ref)?.suspended) {
      say(
        `${ref.name} does not run for its rollout: ${failed ? `it has stopped, and ${failed.message}` : (message ?? "it is suspended")}`,
      );
      return false;
    }
    const line = pending.map((each) => each.message).join("; ");
    if (line !== last) say(line);
    last = line;
  }
}

/** Reports each state until nothing is running or due, upstream either. Undefined if it was deleted. */
function settled({ view, ref, refused }: ErrandView): Promise<WaitProgress | undefined> {
  return new Promise((resolve, reject) => {
    refused?.catch(reject);
    let last = "";
    const look = (): void => {
      const progress = view.progress(ref);
      const line = progress ? lineOf(ref, progress) : "";
      if (progress && render(line, false) !== last) say(line);
      last = render(line, false);
      if (progress && progress.succeeded === undefined) return;
      unsubscribe();
      resolve(progress);
    };
    const unsubscribe = view.subscribe((event) => {
      if (event.type === "changed") look();
      else if (event.problem) say(`Still trying: ${event.problem}`);
    });
    look();
  });
}

function lineOf({ name }: Ref, { state, message, unreached }: WaitProgress): Text {
  const [mark, standing] = unreached ? [sign("Failed"), styled("red", "Not reached")] : [sign(state), word(state)];
  return [mark, " ", styled("dim", name), " ", standing, message ? `: ${message}` : ""];
}

import { explainRun } from "../../client/explain.js";
import { explainWorkload, workloadIn } from "../../client/held-pods.js";
import type { Explanation } from "../../client/types.js";
import { printData } from "../data.js";
import { EXIT, type ExitCode } from "../failure.js";
import { byKubeconfig, type Linked, overLink } from "../linked.js";
import type { LookFlags } from "../program/flags.js";
import { explanationPage } from "../render/details.js";
import { printLines } from "../terminal.js";

export function why(name: string, flags: LookFlags): Promise<ExitCode> {
  return overLink(flags, async (linked) => {
    const explanation = await explanationOf(linked, name);
    await (flags.output ? printData(explanation, flags.output) : printLines(explanationPage(explanation)));
    return EXIT.success;
  });
}

async function explanationOf(linked: Linked, text: string): Promise<Explanation> {
  const { link, signal } = linked;
  const workload = workloadIn(text, link.namespace);
  if (workload) return explainWorkload(byKubeconfig(linked, "explaining a workload"), workload);
  const name = await link.lookUp(text, signal);
  if (!name.isRun) return link.explain(name, signal);
  const run = await link.get(name, signal);
  const hasFailed = run.phase === "Failed" || run.phase === "Canceled";
  return explainRun(run, Date.now(), hasFailed ? await link.offerToResume(name, signal) : undefined);
}

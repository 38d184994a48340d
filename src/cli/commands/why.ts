import { explainRun } from "../../client/explain.js";
import { explainWorkload, workloadIn } from "../../client/held-pods.js";
import { explainSet, findSet, setNameIn } from "../../client/sets.js";
import type { Explanation } from "../../client/types.js";
import { type LinkSession, overEitherLink, requireKubeconfig } from "../connect/link.js";
import { EXIT, type ExitCode, type LookFlags } from "../program/command.js";
import { explanationPage } from "../render/details.js";
import { printData } from "../terminal/data.js";
import { printLines } from "../terminal/print.js";

export async function why(name: string, flags: LookFlags): Promise<ExitCode> {
  const explanation = await overEitherLink(flags, (session) => explanationOf(session, name));
  await (flags.output ? printData(explanation, flags.output) : printLines(explanationPage(explanation)));
  return EXIT.success;
}

async function explanationOf(session: LinkSession, text: string): Promise<Explanation> {
  const { link, signal } = session;
  const set = setNameIn(text);
  if (set !== undefined) return explainSet(await findSet(requireKubeconfig(session, "explaining a set"), set));
  const workload = workloadIn(text, link.namespace);
  if (workload) return explainWorkload(requireKubeconfig(session, "explaining a workload"), workload);
  const name = await link.lookUp(text, signal);
  if (!name.isRun) return link.explain(name, signal);
  const run = await link.get(name, signal);
  const hasFailed = run.phase === "Failed" || run.phase === "Canceled";
  return explainRun(run, Date.now(), hasFailed ? await link.offerToResume(name, signal) : undefined);
}

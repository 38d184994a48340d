import { explainRun } from "../client/explain.js";
import { explainWorkload, workloadIn } from "../client/held-pods.js";
import { detailOfRun } from "../client/runs.js";
import type { Explanation } from "../client/types.js";
import type { LookFlags } from "./commands/flags.js";
import { printData } from "./data.js";
import { EXIT, type ExitCode } from "./failure.js";
import { findEither, inCluster, type Place, present, viewAround } from "./lookup.js";
import { explanationPage } from "./render/details.js";
import { printLines } from "./terminal.js";

export function why(name: string, flags: LookFlags): Promise<ExitCode> {
  return inCluster(flags, async (place) => {
    const explanation = await explanationOf(place, name);
    await (flags.output ? printData(explanation, flags.output) : printLines(explanationPage(explanation)));
    return EXIT.success;
  });
}

async function explanationOf(place: Place, name: string): Promise<Explanation> {
  const workload = workloadIn(name, place.namespace);
  if (workload) return explainWorkload(place, workload);
  const found = await findEither(place, name);
  if ("run" in found) return explainRun(detailOfRun(found.adapter, found.run), Date.now());
  const { view, ref } = await viewAround(place, found);
  return present(view.explain(ref), ref);
}

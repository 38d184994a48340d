/** What collecting an output adds to a run on a real kubelet, and how much of that any sidecar would. */
import { outputOf } from "../../test/support/process.js";
import type { Case } from "../case.js";
import { atMostTimes } from "../report.js";

export const output: Case = {
  name: "output",
  share: 100,
  async run(bench) {
    const script = "import('vite').then((vite) => vite.runnerImport('./bench/on-kubelet.ts'))";
    const printed = await outputOf("timeout", ["10m", "test/cluster/with-cluster", process.execPath, "-e", script]);
    const { plain, sidecar, output } = JSON.parse(printed.trim().split("\n").at(-1) ?? "");
    const common = { unit: "s", baseline: { name: "with neither", samples: plain } };
    bench.report({
      what: "On a real kubelet, a run with an output",
      samples: output,
      target: atMostTimes(1.5),
      ...common,
    });
    bench.report({ what: "The same, with only a sidecar that does nothing", samples: sidecar, ...common });
  },
};

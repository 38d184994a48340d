/** What people wait for on a real kubelet, against a bare pod. */
import { outputOf } from "../../test/support/process.js";
import type { Case } from "../case.js";
import { atMostTimes } from "../report.js";

const ROWS: readonly [kind: string, what: string, target?: number][] = [
  ["script", "On a real kubelet, one script", 1.4],
  ["result", "The same, with a result", 1.8],
  ["secret", "The same, with a Secret", 1.8],
  ["template-secret", "A template with a Secret"],
  ["steps", "Five scripts as steps", 6.5],
  ["results", "Five that hand on results", 7.5],
  ["templates", "The same, as templates", 11],
];

export const kubelet: Case = {
  name: "kubelet",
  async run(bench) {
    const script = "import('vite').then((vite) => vite.runnerImport('./bench/on-kubelet.ts'))";
    const printed = await outputOf("timeout", [
      "10m",
      "env",
      `ROUNDS=${bench.repeats}`,
      "test/cluster/with-cluster",
      process.execPath,
      "-e",
      script,
    ]);
    const seconds = JSON.parse(printed.trim().split("\n").at(-1) ?? "");
    const baseline = { name: "a bare pod, until its exit is seen", samples: seconds.bare };
    for (const [kind, what, times] of ROWS.filter(([kind]) => kind in seconds))
      bench.report({ what, unit: "s", samples: seconds[kind], baseline, target: times && atMostTimes(times) });
  },
};

/** How soon a process is of use. */
import { SECOND } from "../../src/model/time.js";
import { errandProgram, outputOf } from "../../test/support/process.js";
import { native } from "../apis.js";
import type { Case } from "../case.js";
import { atMost, under } from "../report.js";
import type { Rig } from "../rig.js";
import { now } from "../space.js";

async function timeOfNode(...args: string[]): Promise<number> {
  const began = now();
  await outputOf(process.execPath, args);
  return now() - began;
}

/** The run is asked for once the leader has exited, so only the standby can start it. */
async function handOver(rig: Rig): Promise<number> {
  const space = await rig.space(native);
  const created = await space.podsCreated();
  const stopLeader = await rig.addStandby();
  const began = now();
  await stopLeader();
  await native.start(space, "next");
  return ((await created.reach(1)) - began) / SECOND;
}

export const startup: Case = {
  name: "startup",
  async run(bench) {
    const [samples, bare] = await bench.rounds(
      () => timeOfNode(errandProgram, "--help"),
      () => timeOfNode("--eval", "0"),
    );
    const baseline = { name: "Node alone", samples: bare };
    bench.report({ what: "`errand --help`", unit: "ms", samples, baseline, target: under(200) });

    const rig = await bench.rig();
    await rig.serve();
    const [handovers] = await bench.rounds(() => handOver(rig));
    const what = "SIGTERM to the leader, until the standby has created a pod";
    bench.report({ what, unit: "s", samples: handovers, target: atMost(2) });
  },
};

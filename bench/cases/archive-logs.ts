import { join } from "node:path";
import { NODE_ADDRESS } from "../../src/dev/node/fields.js";
import { LogFile } from "../../src/dev/node/log-file.js";
import { startLogServer } from "../../src/dev/node/log-server.js";
import { nodes } from "../../src/dev/node/registration.js";
import { HOUR, SECOND } from "../../src/model/time.js";
import type { Database } from "../../test/support/database.js";
import { native } from "../apis.js";
import { type Bench, each } from "../case.js";
import { atMost, atMostTimes, under } from "../report.js";
import type { Rig } from "../rig.js";

/** What each pod prints every second. */
const LINES = Buffer.from(`${"x".repeat(99)}\n`.repeat(10));
const TURNS = 20;
const WINDOW_MS = 30 * SECOND;

interface Steady {
  /** The operator's, for a minute of one pod. */
  readonly cpuMs: number;
  readonly peakMb: number;
  /** How much of what was printed the database lacks. */
  readonly secondsBehind: number;
}

/** Has the stand-in node serve logs as the local node does. */
export async function serveLogs(rig: Rig, fileOf: Parameters<typeof startLogServer>[1]): Promise<{ close(): void }> {
  const kubelet = await startLogServer(rig.plane.credentials, fileOf);
  const status = {
    addresses: [{ type: "InternalIP", address: NODE_ADDRESS }],
    daemonEndpoints: { kubeletEndpoint: { Port: kubelet.port } },
  };
  await rig.client.patch(nodes, { namespace: "", name: "stand-in" }, { status }, { subresource: "status" });
  return kubelet;
}

/** On a control plane of its own. */
async function steadyState(bench: Bench, database: Database, count: number): Promise<Steady> {
  await database.query("drop schema public cascade; create schema public");
  const rig = await bench.rig({ podMs: HOUR });
  const files = new Map<string, LogFile>();
  const kubelet = await serveLogs(rig, ({ pod }) => {
    if (!files.has(pod)) files.set(pod, new LogFile(join(rig.plane.dir, `${pod}.log`), true));
    return files.get(pod) ?? "no such pod";
  });
  let [turn, printed] = [0, 0];
  const printer = setInterval(() => {
    turn++;
    for (const [position, file] of [...files.values()].entries()) {
      if ((position + turn) % TURNS > 0) continue;
      file.append(LINES);
      printed += LINES.length;
    }
  }, SECOND / TURNS);
  try {
    rig.launch([], database.env);
    const space = await rig.space(native);
    await each(count, (n) => native.start(space, `run-${n}`));
    while (files.size < count) await rig.pause(100);
    // For the events and status writes of the start.
    await rig.pause(WINDOW_MS / 3);
    const cpu = rig.cpuMs();
    await rig.pause(WINDOW_MS);
    const cpuMs = ((rig.cpuMs() - cpu) / count) * ((60 * SECOND) / WINDOW_MS);
    const [{ stored }] = await database.query("select sum(size)::float8 as stored from errand_open_logs");
    return { cpuMs, peakMb: rig.peakMb(), secondsBehind: (printed - stored) / (count * LINES.length) };
  } finally {
    clearInterval(printer);
    kubelet.close();
    await bench.clear();
  }
}

export async function printing(bench: Bench, database: Database): Promise<void> {
  const sizes = [bench.size(500), bench.size(50)];
  const [many, few] = await bench.rounds(...sizes.map((size) => () => steadyState(bench, database, size)));
  const of = (rounds: Steady[], field: keyof Steady): number[] => rounds.map((round) => round[field]);
  const what = `${sizes[0]} running pods that each print 1 kB a second, with the archive`;
  bench.report({ what: `${what}: peak memory`, unit: "MB", samples: of(many, "peakMb"), target: under(250) });
  bench.report({
    what: "The same: the operator's CPU for a minute of one pod",
    unit: "ms",
    samples: of(many, "cpuMs"),
    baseline: { name: `with ${sizes[1]}`, samples: of(few, "cpuMs") },
    target: atMostTimes(1),
  });
  bench.report({
    what: "The same: the database is behind by",
    unit: "s",
    samples: of(many, "secondsBehind"),
    target: atMost(10),
  });
}

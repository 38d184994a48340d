/**
 * Runs inside `test/cluster/with-cluster`. After each round it prints, as JSON, the seconds that each kind of run has taken,
 * from its request until it had succeeded. `ROUNDS` and `ONLY`, a list of kinds, narrow it.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { errandRuns, errands } from "../src/api/errand/resources.js";
import { loadConnection } from "../src/kube/auth/connection.js";
import { Client } from "../src/kube/client/client.js";
import { pods } from "../src/kube/objects.js";
import { SECOND } from "../src/model/time.js";
import { allCrds } from "../test/support/build.js";
import { Cluster } from "../test/support/cluster.js";
import { loadErrandImage } from "../test/support/images.js";
import { errand, isFinished, shell } from "../test/support/manifests.js";
import { startErrand } from "../test/support/process.js";
import { runOf } from "./apis.js";
import { now, Space } from "./space.js";

const script = (source: string) => ({ script: { runtime: "shell", source } });
const template = (source: string) => ({ template: shell(source) });
const five = (step: (n: number) => object) => ({ steps: [1, 2, 3, 4, 5].map((n) => ({ name: `s${n}`, ...step(n) })) });
const handingOn = (task: (source: string) => object) =>
  five((n) => ({ ...task(`echo "$R${n - 1}." > $ERRAND_RESULT/R${n}`), results: [`R${n}`] }));
const SPECS = {
  script: script("echo"),
  result: { ...script("echo 1 > $ERRAND_RESULT/R"), results: ["R"] },
  secret: { ...script("date > $ERRAND_OUTPUT/made/at"), outputs: [{ secret: "made" }] },
  "template-secret": { ...template("date > $ERRAND_OUTPUT/other/at"), outputs: [{ secret: "other" }] },
  steps: five(() => script("echo")),
  results: handingOn(script),
  templates: handingOn(template),
};
const rounds = Number(process.env.ROUNDS ?? 3);
const kinds = ["bare", ...(process.env.ONLY?.split(",") ?? Object.keys(SPECS))];

const kubeconfig = String(process.env.E2E_KUBECONFIG);
await (await Cluster.connect(kubeconfig)).installCrds(await allCrds());
await loadErrandImage();
const flags = ["--http-port=0", "--system-namespace=default", "--collector-image=errand:test"];
startErrand(["operator", ...flags], { env: { KUBECONFIG: kubeconfig } });
const space = new Space("default", new Client(await loadConnection({ kubeconfig })), new AbortController().signal);
const succeeded = await space.tally(errandRuns, (run) => isFinished(run) && run.status.phase === "Succeeded");
const exited = await space.tally(
  pods,
  ({ metadata, status }) => metadata.name.startsWith("bare-") && status?.containerStatuses?.[0].state.terminated,
);
for (const [name, spec] of Object.entries(SPECS)) await space.create(errands, errand(name, spec));

/** A bare pod counts until its container's exit is seen. */
async function secondsOf(kind: string, name: string): Promise<number> {
  const tally = kind === "bare" ? exited : succeeded;
  const [asked, count] = [now(), tally.times.length + 1];
  if (kind === "bare")
    await space.create(pods, { metadata: { name }, ...shell("echo", {}, { restartPolicy: "Never" }) });
  else await space.create(errandRuns, runOf(kind, name));
  return ((await tally.reach(count)) - asked) / SECOND;
}

await secondsOf("secret", "unpack-images");
const seconds = Object.fromEntries(kinds.map((kind): [string, number[]] => [kind, []]));
for (let round = 0; round < rounds; round++) {
  for (const kind of kinds) {
    // The kubelet looks at its containers once a second, and has just done so. The rounds spread evenly over that second.
    await sleep(((round + 0.5) / rounds) * SECOND);
    seconds[kind].push(await secondsOf(kind, `${kind}-${round}`));
  }
  console.log(JSON.stringify(seconds, (_key, value) => (typeof value === "number" ? Number(value.toFixed(3)) : value)));
}
process.exit(0);

/** Runs inside `test/cluster/with-cluster`. Prints, as JSON, the seconds that each kind of run took in each round. */
import { errandRuns, errands } from "../src/api/errand/resources.js";
import { loadConnection } from "../src/kube/auth/connection.js";
import { Client } from "../src/kube/client/client.js";
import { SECOND } from "../src/model/time.js";
import { allCrds } from "../test/support/build.js";
import { Cluster } from "../test/support/cluster.js";
import { loadErrandImage } from "../test/support/images.js";
import { errand, isFinished, shell, shellImage } from "../test/support/manifests.js";
import { startErrand } from "../test/support/process.js";
import { runOf } from "./apis.js";
import { now, Space } from "./space.js";

const ROUNDS = 7;
const idleSidecar = {
  name: "idle",
  image: shellImage,
  restartPolicy: "Always",
  command: ["sh", "-c", "trap exit TERM; sleep 1000 & wait"],
};
const SPECS = {
  plain: { template: shell("true") },
  sidecar: { template: shell("true", {}, { initContainers: [idleSidecar] }) },
  output: { template: shell("date > $ERRAND_OUTPUT/made/at"), outputs: [{ secret: "made" }] },
};

const kubeconfig = String(process.env.E2E_KUBECONFIG);
await (await Cluster.connect(kubeconfig)).installCrds(await allCrds());
await loadErrandImage();
const flags = ["--http-port=0", "--system-namespace=default", "--collector-image=errand:test"];
startErrand(["operator", ...flags], { env: { KUBECONFIG: kubeconfig } });
const space = new Space("default", new Client(await loadConnection({ kubeconfig })), new AbortController().signal);
const succeeded = await space.tally(errandRuns, (run) => isFinished(run) && run.status.phase === "Succeeded");
for (const [name, spec] of Object.entries(SPECS)) await space.create(errands, errand(name, spec));

const seconds: Record<string, number[]> = { plain: [], sidecar: [], output: [] };
// The first round unpacks the images, and is left out.
for (let round = 0; round <= ROUNDS; round++) {
  for (const name of Object.keys(SPECS)) {
    const [asked, count] = [now(), succeeded.times.length + 1];
    await space.create(errandRuns, runOf(name, `${name}-${round}`));
    const took = ((await succeeded.reach(count)) - asked) / SECOND;
    if (round > 0) seconds[name].push(took);
  }
}
console.log(JSON.stringify(seconds));
process.exit(0);

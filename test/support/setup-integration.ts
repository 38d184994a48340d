import type { TestProject } from "vitest/node";
import { ensurePrograms } from "../../src/dev/programs.js";
import { allCrds, build } from "./build.js";
import { Cluster } from "./cluster.js";
import { startLocalCluster } from "./local-cluster.js";

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  await build();
  await ensurePrograms(console.error);
  const running = process.env.ERRAND_TEST_KUBECONFIG;
  const own = running ? undefined : await startLocalCluster();
  if (running) await (await Cluster.connect(running)).installCrds(await allCrds());
  project.provide("environment", {
    kubeconfig: own?.cluster.kubeconfig ?? String(running),
    onRealKubelet: false,
    hostAddress: "127.0.0.1",
    errandImage: "errand:test",
    borrowed: !own,
  });
  return async () => own?.stop();
}

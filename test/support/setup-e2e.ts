import type { TestProject } from "vitest/node";
import { allCrds, build } from "./build.js";
import { Cluster } from "./cluster.js";
import { loadErrandImage } from "./images.js";

export default async function setup(project: TestProject): Promise<void> {
  const { E2E_KUBECONFIG: kubeconfig, E2E_HOST_ADDRESS: hostAddress, CLUSTER_DIR } = process.env;
  if (!kubeconfig || !hostAddress) {
    throw new Error("Run `npm run test:e2e`, or set E2E_KUBECONFIG and E2E_HOST_ADDRESS (see docs/development.md)");
  }
  await build();
  await (await Cluster.connect(kubeconfig)).installCrds(await allCrds());
  const errandImage = "errand:test";
  await loadErrandImage();
  project.provide("environment", { kubeconfig, onRealKubelet: true, hostAddress, errandImage, borrowed: !CLUSTER_DIR });
}

import { cp, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ControlPlane, startControlPlane } from "../../../src/dev/control-plane.js";
import { allCrds } from "../../support/build.js";
import { until } from "../../support/until.js";

/** A control plane with every CRD and no node. */
export async function startBareCluster(): Promise<{ controlPlane: ControlPlane; stop(): Promise<void> }> {
  const dir = await mkdtemp(join(tmpdir(), "errand-faults-"));
  const controlPlane = await startControlPlane({ dir, crds: await allCrds() });
  return {
    controlPlane,
    async stop() {
      await controlPlane.stop();
      await rm(dir, { recursive: true, force: true });
    },
  };
}

/** Copies etcd's data while it runs. The function that it returns puts the copy back, and restarts the API server. */
export async function backUp(controlPlane: ControlPlane): Promise<() => Promise<void>> {
  const [live, copy] = [join(controlPlane.dir, "etcd"), join(controlPlane.dir, "etcd-backup")];
  const readDatabase = (): Promise<Buffer> => readFile(join(live, "member/snap/db"));
  // The database must be whole, and no newer than the log that etcd replays over it.
  const [database] = await until(
    async () => [await readDatabase(), await readDatabase()] as const,
    ([first, second]) => first.equals(second),
  );
  await cp(live, copy, { recursive: true });
  await writeFile(join(copy, "member/snap/db"), database);
  return async () => {
    await rename(live, join(controlPlane.dir, "etcd-lost"));
    await rename(copy, live);
    await controlPlane.restart();
  };
}

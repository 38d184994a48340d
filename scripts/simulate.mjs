import { spawnSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.mjs";

const withoutEncryption = {
  name: "without encryption",
  setup: (build) =>
    build.onResolve({ filter: /\/hpke\.js$/ }, () => ({
      path: fileURLToPath(new URL("../test/simulator/hpke.ts", import.meta.url)),
    })),
};

/** Bundles the simulator with the operator's source into `folder`, and gives the program's path. */
export async function buildSimulator(folder, plugins = []) {
  const outfile = join(folder, "simulator.mjs");
  await build({
    absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
    entryPoints: ["test/simulator/main.ts"],
    outfile,
    plugins: [withoutEncryption, ...plugins],
    ...bundleOptions,
  });
  return outfile;
}

/** Builds and runs the simulator, and gives the result of `spawnSync`. `plugins` can change the source on its way in. */
export async function simulate(args, { plugins, stdio } = {}) {
  const folder = await mkdtemp(join(tmpdir(), "errand-simulator-"));
  try {
    const command = [await buildSimulator(folder, plugins), ...args];
    return spawnSync(process.execPath, command, { stdio, encoding: "utf8" });
  } finally {
    await rm(folder, { recursive: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  process.exitCode = (await simulate(process.argv.slice(2), { stdio: "inherit" })).status ?? 1;
}

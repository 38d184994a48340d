/** A fifth dialect takes one folder, and one entry in the list of dialects. */
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { bundleOptions } from "../../scripts/bundle-options.mjs";
import { Operator } from "../support/index.js";
import { shellImage } from "../support/manifests.js";
import { outputOf, repositoryRoot, startProcess } from "../support/process.js";

const TOY = join(repositoryRoot, "test/integration/toy-dialect/index.ts");
const withToy = {
  name: "toy",
  setup: (bundler) =>
    bundler.onLoad({ filter: /src.registry\.ts$/ }, async ({ path }) => {
      const listed = (await readFile(path, "utf8")).replace(/(const DIALECTS\b.* = \[.*)\]/, "$1, toy]");
      return {
        contents: `import { toy } from ${JSON.stringify(TOY)};\n${listed}`,
        loader: "ts",
      };
    }),
};

test("a new dialect has its CRD, its flag, its runs and its place in the command line", async ({ onTestFinished }) => {
  const outdir = await mkdtemp(join(tmpdir(), "errand-toy-"));
  onTestFinished(() => rm(outdir, { recursive: true }));
  const entryPoints = [join(repositoryRoot, "src/cli/main.ts")];
  await build({
    ...bundleOptions,
    entryPoints,
    outdir,
    splitting: true,
    outExtension: { ".js": ".mjs" },
    plugins: [withToy],
  });
  const program = join(outdir, "main.mjs");
  const install = new Operator();
  const ns = await install.namespace();
  const env = { KUBECONFIG: ns.cluster.kubeconfig };
  const cli = (...args: string[]) => outputOf(process.execPath, [program, ...args], { env });

  const crds = (await cli("crds", "--dialects", "toy")).split(/^---\n/m);
  await ns.cluster.installCrds(crds.filter((crd) => crd.includes("kind: Toy")).join());
  const flags = `--dialects toy --toy-image ${shellImage} --namespaces ${ns.name} --system-namespace ${install.systemNamespace} --http-port 0 --lease-duration 2m`;
  const operator = startProcess(process.execPath, [program, "operator", ...flags.split(" ")], { env });
  onTestFinished(async () => {
    operator.child.kill();
    await operator.exited;
  });

  for (const [name, command] of Object.entries({ good: "echo played", bad: "exit 3" })) {
    await ns.create({ apiVersion: "toys.test.errand.dev/v1", kind: "Toy", metadata: { name }, spec: { command } });
  }
  await ns.until(
    () => ns.list("Toy"),
    (toys) =>
      expect(
        toys.map(({ status }) => status?.verdict),
        operator.output(),
      ).toEqual(["Failed", "Succeeded"]),
  );
  expect((await ns.get("Pod", "good")).spec.containers[0].image).toBe(shellImage);
  expect(await cli("list", "-n", ns.name)).toMatch(/bad.*\n.*good/);
  expect(await cli("logs", "good", "-n", ns.name)).toBe("played\n");
});

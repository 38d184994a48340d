import { build } from "esbuild";
import { expect, test } from "vitest";

/** The files and packages that each source file imports once its types are erased. */
const { metafile } = await build({
  entryPoints: ["src/cli/main.ts"],
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  metafile: true,
  write: false,
});

/** Maps all that loading the roots also loads to what imported it. `import()` loads nothing until it is called. */
function loadedBy(roots) {
  const importers = new Map(roots.map((root) => [root, undefined]));
  for (const file of importers.keys()) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? []) {
      if (kind !== "dynamic-import" && !importers.has(path)) importers.set(path, file);
    }
  }
  return importers;
}

const onDemand = (file) =>
  metafile.inputs[file].imports.flatMap(({ path, kind }) => (kind === "dynamic-import" ? path : []));
const chain = (importers, file) => (importers.has(file) ? [...chain(importers, importers.get(file)), file] : []);

test("the operator in a cluster, with every dialect, does not load zod", () => {
  const dialects = Object.keys(metafile.inputs).filter((file) =>
    /^src\/(errand|dialects\/[^/]+)\/dialect\.ts$/.test(file),
  );
  expect(dialects.length).toBeGreaterThanOrEqual(4);
  const roots = [
    "src/cli/main.ts",
    ...onDemand("src/cli/main.ts"),
    ...onDemand("src/cli/commands/operator.ts"),
    ...dialects,
  ];
  // What the operator's own folders load on demand, such as exporters, counts too.
  const lazy = [...loadedBy(roots).keys()]
    .filter((file) => /^src\/(manager|runtime|controllers|outputs|notify|telemetry)\//.test(file))
    .flatMap(onDemand);
  expect(chain(loadedBy([...roots, ...lazy]), "zod")).toEqual([]);
});

test("the schemas do load zod, which shows that the search finds it", () => {
  expect(loadedBy(["src/api/errand/crds.ts"]).has("zod")).toBe(true);
});

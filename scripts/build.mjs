import { chmod, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.mjs";
import { writeLibraryTypes } from "./library-types.mjs";
import { sbom, thirdPartyNotices } from "./notices.mjs";

/** zod's translations are half its size, and every command that reads a kubeconfig would parse them. */
const englishOnly = {
  name: "english-only",
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export { default as en } from "./en.js";' })),
};

await rm("dist", { recursive: true, force: true });
const program = await build({
  ...bundleOptions,
  entryPoints: { errand: "src/cli/main.ts", library: "src/library/index.ts" },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  // Each command loads only its own code, which keeps `--help` quick and the collector small.
  splitting: true,
  plugins: [englishOnly],
  minifyWhitespace: true,
  minifySyntax: true,
  metafile: true,
});
const dashboard = await build({
  entryPoints: [
    { in: "src/web/main.tsx", out: "app" },
    { in: "src/web/styles/index.css", out: "app" },
    "src/web/index.html",
    "src/web/icon.svg",
  ],
  outdir: "dist/ui",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  format: "esm",
  minify: true,
  metafile: true,
  logLevel: "warning",
});
await writeLibraryTypes("dist/types");
await chmod("dist/errand.js", 0o755);
// The image holds dist/ alone, and Node must know there, too, that these are ES modules.
await writeFile("dist/package.json", '{ "type": "module" }\n');
await writeFile("dist/THIRD-PARTY-NOTICES.txt", thirdPartyNotices([program.metafile, dashboard.metafile]));
await writeFile("dist/sbom.cdx.json", sbom([program.metafile, dashboard.metafile]));

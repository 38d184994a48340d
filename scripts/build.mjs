import { chmod, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { thirdPartyNotices } from "./notices.mjs";

await rm("dist", { recursive: true, force: true });
const program = await build({
  entryPoints: { errand: "src/cli/main.ts" },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  // Each command loads only its own code, which keeps `--help` quick and the collector small.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  minifyWhitespace: true,
  minifySyntax: true,
  alias: {
    // The kubeconfig library needs it, and Node 21 and later warn on each use of their own.
    punycode: "punycode/punycode.js",
    // Its default build is UMD, whose inner imports esbuild cannot follow.
    "jsonc-parser": "jsonc-parser/lib/esm/main.js",
  },
  // Bundled CommonJS packages expect `require`.
  banner: {
    js: 'import{createRequire as bundleRequire}from"node:module";const require=bundleRequire(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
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
await chmod("dist/errand.js", 0o755);
// The image holds dist/ alone, and Node must know there, too, that these are ES modules.
await writeFile("dist/package.json", '{ "type": "module" }\n');
await writeFile("dist/THIRD-PARTY-NOTICES.txt", thirdPartyNotices([program.metafile, dashboard.metafile]));

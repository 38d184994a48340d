/** What esbuild needs for any Node program that is made of `src/`. */
export const bundleOptions = {
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // An optional part of `pg`, which it loads only when asked to.
  external: ["pg-native"],
  alias: {
    // Its default build is UMD, whose inner imports esbuild cannot follow.
    "jsonc-parser": "jsonc-parser/lib/esm/main.js",
  },
  // Bundled CommonJS packages expect `require`.
  banner: {
    js: 'import{createRequire as bundleRequire}from"node:module";const require=bundleRequire(import.meta.url);',
  },
  logLevel: "warning",
};

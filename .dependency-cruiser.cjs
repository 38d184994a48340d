/** The folders of `src/` that each one may import. `kube/objects.ts` holds only shapes, so it is open to all. */
const pure = ["errand", "dialects", "workload", "calendar", "api", "engine", "model"];
const mayImport = {
  kube: [],
  model: [],
  engine: ["model"],
  api: ["model"],
  calendar: ["api", "model"],
  workload: ["model"],
  dialects: ["check", "migrate", "workload", "calendar", "api", "engine", "model"],
  errand: ["check", "dialects", "workload", "calendar", "api", "engine", "model"],
  telemetry: ["model"],
  outputs: ["workload", "model", "kube"],
  notify: ["telemetry", "model", "kube"],
  runtime: ["outputs", "notify", "telemetry", "dialects", "engine", "model", "kube"],
  controllers: ["runtime", "outputs", "notify", "telemetry", "dialects", "workload", "engine", "model", "kube"],
  manager: [
    "archive",
    "controllers",
    "runtime",
    "outputs",
    "notify",
    "telemetry",
    "dialects",
    "workload",
    "model",
    "kube",
  ],
  check: ["migrate", "client", "kube", ...pure],
  migrate: ["check", "manager", "runtime", "kube", ...pure],
  dev: ["model", "kube"],
  client: ["kube", ...pure],
  archive: ["client", "runtime", "dialects", "workload", "engine", "model", "kube"],
  server: ["archive", "client", "errand", "api", "engine", "model", "kube"],
  library: ["server", "client", "model", "kube"],
  web: ["server", "client", "dialects", "model"],
};

module.exports = {
  forbidden: [
    ...Object.entries(mayImport).map(([folder, allowed]) => ({
      name: `${folder}-imports`,
      severity: "error",
      from: { path: `^src/${folder}/` },
      to: { path: "^src/[^/]+/", pathNot: [`^src/(${[folder, ...allowed].join("|")})/`, "^src/kube/objects\\.ts$"] },
    })),
    {
      name: "dialects-do-not-know-each-other",
      severity: "error",
      from: { path: "^src/dialects/([^/]+)/" },
      to: { path: "^src/dialects/[^/]+/", pathNot: "^src/dialects/($1|shared|contract)/" },
    },
    {
      name: "decisions-do-no-io",
      severity: "error",
      from: { path: `^src/(${pure.join("|")})/` },
      to: { dependencyTypes: ["core"], pathNot: "^(node:)?(crypto|buffer|util)$" },
    },
    {
      name: "the-page-runs-in-a-browser",
      severity: "error",
      from: { path: "^src/web/" },
      to: { dependencyTypes: ["core"] },
    },
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
  ],
  options: {
    exclude: "\\.test\\.ts$",
    doNotFollow: "node_modules",
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
  },
};

/** `npm run safeguards`: takes one safeguard at a time out of a temporary copy, and expects a fault test to notice. */
import { spawnSync } from "node:child_process";
import { cp, mkdtemp, readFile, realpath, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** `caughtAs` must appear in the test's failure, so that a test that fails for another reason does not count. */
const SAFEGUARDS = [
  {
    name: "deterministic run names",
    edits: [
      [
        "src/dialects/errand/definitions.ts",
        "runName(name, uid, trigger)",
        "runName(name, String(Math.random()), trigger)",
      ],
      ["src/dialects/errand/trigger.ts", " && runName(spec.errand, errandUid, claimed) === metadata.name", ""],
    ],
    file: "trigger-races",
    test: "repeated, unanswered and unseen",
    caughtAs: /P1: ErrandRun .* repeats .*/,
  },
  {
    name: "reading our own writes",
    edits: [["src/operator/cache.ts", "this.#sources.get(resource)?.informer.observe(object);", ""]],
    file: "lock-races",
    test: "a pod that the watch has not shown yet",
    caughtAs: /P3: .* was made while .*/,
  },
  {
    name: "the finalizer on runs",
    edits: [
      ["src/dialects/errand/definitions.ts", "finalizers: [FINALIZER],", ""],
      ["src/dialects/errand/runs.ts", 'finalizer: { name: FINALIZER, until: "recorded" },', ""],
    ],
    file: "trigger-races",
    test: "before its errand has recorded it",
    caughtAs: /P1: ErrandRun .* repeats .*/,
  },
  {
    name: "the stamp on outputs",
    edits: [
      ["src/engine/stamp.ts", 'return "superseded";', 'return "write";'],
      ["src/dialects/errand/save.ts", "newest > ticket", "false"],
    ],
    file: "output-races",
    test: "an older run that ends last",
    caughtAs: /P5: .* replaced the newer one .*/,
  },
  {
    name: "the leader's check of its Lease",
    edits: [["src/kube/election.ts", 'sentAt + this.#ms("leading")', "sentAt + 3_600_000"]],
    file: "cluster-races",
    test: "frozen past its Lease",
    caughtAs: /P3: writes without the Lease/,
  },
  {
    name: "holding gates while an admission is in doubt",
    edits: [["src/operator/run-queued.ts", 'open.line("holding", {', 'open.line("blocked", {']],
    file: "lock-races",
    test: "fate is unknown keeps its lock .holdReply",
    caughtAs: /P3: .* was made while .*/,
  },
  {
    name: "remembering a pod whose UID is not stored yet",
    edits: [["src/operator/run-started.ts", "withLaunches(given, open.unstored)", "given"]],
    file: "cluster-races",
    test: "forced out before its UID is stored",
    caughtAs: /P1: Pod .* repeats .*/,
  },
];

async function isCaught({ name, edits, file, test, caughtAs }) {
  const copy = await mkdtemp(join(tmpdir(), "errand-safeguard-"));
  try {
    for (const path of ["src", "test", "scripts", "package.json", "tsconfig.json", "vitest.config.ts"]) {
      await cp(path, join(copy, path), { recursive: true });
    }
    await symlink(await realpath("node_modules"), join(copy, "node_modules"));
    for (const [path, text, replacement] of edits) {
      const source = await readFile(join(copy, path), "utf8");
      if (!source.includes(text)) throw new Error(`${path} no longer has "${text}". Update the entry "${name}".`);
      await writeFile(join(copy, path), source.replace(text, replacement));
    }
    const options = { cwd: copy, encoding: "utf8", env: { ...process.env, NO_COLOR: "1" } };
    const { stdout, stderr } = spawnSync("npm", ["run", "test:faults", "--", file, "-t", test], options);
    const [finding] = caughtAs.exec(stdout + stderr) ?? [];
    console.log(finding ? `Without ${name}: ${finding}` : `${stdout}${stderr}\nWithout ${name}: NOT CAUGHT`);
    return finding !== undefined;
  } finally {
    await rm(copy, { recursive: true });
  }
}

for (const safeguard of SAFEGUARDS.filter(({ name }) => name.includes(process.argv[2] ?? ""))) {
  if (!(await isCaught(safeguard))) process.exitCode = 1;
}

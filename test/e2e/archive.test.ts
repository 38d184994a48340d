/** The archive on a real kubelet, which rotates logs and removes them with their pods. */
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect } from "vitest";
import { linesIn } from "../../src/archive/excerpt.js";
import { ArchiveReader } from "../../src/archive/history.js";
import { Dice, seed } from "../faults/rig/dice.js";
import { Database } from "../support/database.js";
import { errand, shell, useOperator } from "../support/index.js";

const RUNS = Number(process.env.ERRAND_SOAK_RUNS ?? 30);
const AT_ONCE = 10;

const database = new Database();
let history: ArchiveReader;
beforeAll(async () => {
  await database.start();
  history = new ArchiveReader(database.url);
});
afterAll(() => history.close().then(() => database.remove()));
const { test, operator } = useOperator({ env: database.env });

/** Each script numbers its lines, and ends with `end` even if it is stopped. */
const numbered = (script) =>
  shell(`trap 'echo end; exit 143' TERM; echo 1\n${script}\necho end`, {}, { restartPolicy: "Never" });
const count = (from, to, pause) => `for n in $(seq ${from} ${to}); do echo $n; sleep ${pause}; done`;
/** A rotation in a container's first 3 s leaves no trace. */
const TWELVE_MB = `sleep 3; awk 'BEGIN { for (n = 2; n <= 12000; n++) printf "%-999d\\n", n }'`;
const ERRANDS = {
  quick: { template: numbered("true") },
  steady: { template: numbered(count(2, 30, 0.1)) },
  job: { jobTemplate: { spec: { template: numbered(count(2, 30, 0.1)) } } },
  // The kubelet looks for logs to rotate every 10 s.
  rotating: { template: numbered(`${TWELVE_MB}\n${count(12001, 12012, 1)}`) },
};

async function logsOf({ namespace, uid }) {
  const [run] = await history.runsNamed({ namespace, name: uid });
  const logs = [];
  if (run) for await (const log of history.logs(run, () => true)) logs.push(log);
  return logs;
}

/** What is wrong with a log: any line that is missing with no mark in its place, or that comes twice. */
function faultsIn(lines) {
  const isMark = (at) => lines[at]?.startsWith("…");
  const faults = lines.at(-1) === "end" || isMark(lines.length - 1) ? [] : ["its end is missing"];
  let [last, mayJump] = [0, false];
  for (const [at, line] of lines.entries()) {
    if (isMark(at)) mayJump = true;
    // A rotation, like the cut in a long log, can fall inside a line.
    if (line === "end" || [at - 1, at, at + 1].some(isMark)) continue;
    if (mayJump ? !(Number(line) > last) : Number(line) !== last + 1) faults.push(`${line.trim()} follows ${last}`);
    [last, mayJump] = [Number(line), false];
  }
  return faults;
}

test("a log that rotates keeps its start and its end, and says how much lies between", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(errand("job", { template: numbered(`${TWELVE_MB}\n${hold.script}`) }));
  const name = await ns.start("job");
  await ns.until(() => hold.waiting === 1);
  const { status, metadata } = await ns.untilPhase(name, "Running");
  await ns.until(async () => (await ns.logs(status.attempts[0].name)) === "");
  hold.open();
  const [log] = await ns.until(
    () => logsOf(metadata),
    (logs) => logs.length > 0,
  );
  expect(log.head.length + log.skipped + log.tail.length).toBe("1\nend\n".length + 11_999_000);
  expect([log.incomplete, faultsIn(linesIn(log))]).toEqual(["", []]);
});

test("each start of a container is read before Kubernetes deletes a pod that is out of retries", async ({ ns }) => {
  const template = shell("echo try; sleep 2; exit 1", {}, { restartPolicy: "OnFailure" });
  await ns.apply(errand("job", { jobTemplate: { spec: { backoffLimit: 1, template } } }));
  const { metadata } = await ns.run("job");
  await ns.untilGone("Pod");
  const logs = await ns.until(
    () => logsOf(metadata),
    (found) => found.length > 0,
  );
  expect(logs.map((log) => [log.source.restart, linesIn(log)[0]])).toEqual([
    [0, "try"],
    [1, "try"],
  ]);
});

test(`${RUNS} runs are each archived once, whoever deletes what (seed ${seed})`, {
  timeout: 300_000 + RUNS * 10_000,
}, async () => {
  const dice = new Dice("archive");
  const define = (ns, name) =>
    ns.apply(errand(name, { ...ERRANDS[name], concurrency: { limit: 2 }, history: { succeeded: 2, failed: 2 } }));
  const furnish = async () => {
    const ns = await operator.namespace();
    await Promise.all(Object.keys(ERRANDS).map((name) => define(ns, name)));
    return ns;
  };
  const spaces = [await furnish(), await furnish()];
  const made = [];
  const stored = async () => {
    const uids = made.map(({ uid }) => uid);
    return (await database.query("select uid from errand_runs where uid = any($1) and not pending", uids)).length;
  };
  const harms = {
    run: (ns) => ns.delete("ErrandRun", dice.pick(made.slice(-AT_ONCE)).name),
    pods: (ns) => ns.delete("Pod"),
    async errand(ns) {
      const name = dice.pick(Object.keys(ERRANDS));
      await ns.delete("Errand", name);
      await define(ns, name);
    },
    async namespace(ns) {
      await ns.delete("Namespace", ns.name);
      spaces[spaces.indexOf(ns)] = await furnish();
    },
    async leader(ns) {
      await operator.kill();
      await harms[dice.pick(["run", "errand", "pods"])](ns);
      await operator.start();
    },
  };

  const due = [];
  while (made.length < RUNS) {
    const [ns, name] = [dice.pick(spaces), dice.pick(["quick", "quick", "steady", "steady", "job", "job", "rotating"])];
    const { metadata } = await ns.untilObject(
      "ErrandRun",
      await ns.start(name),
      // Nothing can keep a run that no operator has seen.
      (run) => run.metadata.finalizers !== undefined || run.status.finishTime !== undefined,
    );
    made.push(metadata);
    await sleep(dice.below(1000));
    if (due.length === 0)
      due.push(...dice.sample(["run", "run", "pods", "errand", "namespace", "leader", "leader"], 7));
    if (made.length % 4 === 0) await harms[due.pop()](dice.pick(spaces));
    await spaces[0].until(stored, (total) => made.length - total < 2 * AT_ONCE);
  }
  await spaces[0].until(stored, (total) => total === RUNS);

  const totals = { whole: 0 };
  for (const run of made) {
    for (const log of await logsOf(run)) {
      expect(faultsIn(linesIn(log)), `${run.namespace}/${run.name}`).toEqual([]);
      const kind = log.incomplete || "whole";
      totals[kind] = (totals[kind] ?? 0) + 1;
    }
  }
  console.log(`The logs of ${RUNS} runs:`, totals);
  expect(totals.whole).toBeGreaterThan(RUNS / 3);
  expect(await database.query("select id from errand_open_logs")).toEqual([]);
});

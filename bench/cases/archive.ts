import { readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { Database as Client } from "../../src/archive/database.js";
import { ArchiveReader } from "../../src/archive/history.js";
import { migrate } from "../../src/archive/migrations.js";
import { startControlPlane } from "../../src/dev/control-plane.js";
import { SECOND } from "../../src/model/time.js";
import { allCrds } from "../../test/support/build.js";
import { Cluster } from "../../test/support/cluster.js";
import { Database } from "../../test/support/database.js";
import { errand, shell } from "../../test/support/manifests.js";
import { Objects } from "../../test/support/objects.js";
import { startServer, tokenWith } from "../../test/support/server.js";
import { native } from "../apis.js";
import { type Bench, type Case, each, inTurn, median } from "../case.js";
import { atLeastTimes, atMost, atMostTimes, costRow } from "../report.js";
import { printing } from "./archive-logs.js";
import { flood } from "./volume.js";

/** A flood has three more runs, in another namespace. */
const WARM_UP = 4;
const ERRANDS = 1000;

async function floods(bench: Bench, database: Database): Promise<void> {
  const count = bench.size(1000);
  const [archiving, plain] = [await bench.rig(), await bench.rig()];
  archiving.launch([], database.env);
  plain.launch();
  for (const rig of [archiving, plain]) await flood(rig, native, WARM_UP);
  let expected = WARM_UP + 3;
  const stored = async (): Promise<number> =>
    Number((await database.query("select count(*) from errand_runs"))[0].count);
  const [withArchive, without] = await bench.rounds(
    async () => {
      const spent = await archiving.meter(count);
      const { rate, secondsToRest } = await flood(archiving, native, count);
      const rested = performance.now();
      expected += count + 3;
      while ((await stored()) < expected) await archiving.pause(100);
      return { rate, seconds: secondsToRest + (performance.now() - rested) / SECOND, ...(await spent()) };
    },
    async () => {
      const spent = await plain.meter(count);
      const { rate, secondsToRest } = await flood(plain, native, count);
      return { rate, seconds: secondsToRest, ...(await spent()) };
    },
  );
  bench.report({
    what: `${count} one-pod runs with the archive, start to finish`,
    unit: "a second",
    samples: withArchive.map(({ rate }) => rate),
    baseline: { name: "without it", samples: without.map(({ rate }) => rate) },
    target: atLeastTimes(0.9),
  });
  bench.report({
    what: "The same, until all are archived and the operator rests",
    unit: "s",
    samples: withArchive.map(({ seconds }) => seconds),
    baseline: { name: "without it", samples: without.map(({ seconds }) => seconds) },
    target: atMostTimes(1.1),
  });
  bench.report(costRow("For each of those runs, with the archive", withArchive));
  bench.report(costRow("For each of those runs, without it", without));
}

/** Copies of the recorded run, shared among errands, a few seconds apart. */
async function pages(bench: Bench, database: Database): Promise<void> {
  await database.query(readFileSync("test/interop/archive-schemas/1.sql", "utf8"));
  const client = new Client(database.url, 1);
  await migrate(client).finally(() => client.close());
  await database.query(
    `insert into errand_definitions (id, namespace, name, dialect, namespace_uid) overriding system value
     select -n, 'shop', 'errand-' || n, 'errand', '' from generate_series(1, ${ERRANDS}) n`,
  );
  const history = new ArchiveReader(database.url);
  const sizes = [bench.size(100_000), bench.size(1_000_000)];
  const samples: number[][] = [];
  for (const [position, size] of sizes.entries()) {
    await database.query(
      `insert into errand_runs
       select 'copy-' || n, -1 - n % ${ERRANDS}, 'copy-' || n, phase, null, now() - n * interval '5s', search, summary, detail
       from (select * from errand_runs limit 1) sample, generate_series($1::int, $2::int) n`,
      (sizes[position - 1] ?? 0) + 1,
      size,
    );
    await database.query("analyze");
    let asked = 0;
    const pageMs = async (): Promise<number> => {
      const began = performance.now();
      await history.page(await history.owners({ namespace: "shop", name: `errand-${1 + (asked++ % ERRANDS)}` }), {
        limit: 50,
      });
      return performance.now() - began;
    };
    samples.push(...(await bench.rounds(async () => median(await inTurn(100, pageMs)))));
  }
  await history.close();
  const what = `A page of one errand's history, among ${sizes[1]} runs`;
  bench.report({ what, unit: "ms", samples: samples[1], target: atMost(50) });
  const baseline = { name: `among ${sizes[0]}`, samples: samples[0] };
  bench.report({ what: "The same", unit: "ms", samples: samples[1], baseline, target: atMostTimes(2) });
}

/** Each dashboard is another user's, with the overview and the page of another run. */
async function dashboards(bench: Bench): Promise<void> {
  const [count, dir] = [bench.size(200), await mkdtemp(`${tmpdir()}/errand-bench-`)];
  const plane = await startControlPlane({ dir, crds: await allCrds() });
  const server = await startServer(plane.kubeconfig, ["--access-cache", "20s"]);
  try {
    const ns = new Objects(await Cluster.connect(plane.kubeconfig), "default");
    await each(bench.size(ERRANDS), (n) => ns.apply(errand(`errand-${n}`, { template: shell("true") })));
    const open = async (n: number): Promise<void> => {
      const headers = { authorization: `Bearer ${await tokenWith(ns, `user-${n}`, ["get", "logs"])}` };
      const run = { metadata: { name: `run-${n}` }, spec: { errand: `errand-${n}` } };
      await ns.create({ apiVersion: "errand.dev/v1", kind: "ErrandRun", ...run });
      for (const path of ["overview", `v1/namespaces/default/runs/run-${n}/events?logs=true`]) {
        const response = await fetch(`${server.url}/api/${path}`, { headers });
        if (!response.ok) throw new Error(await response.text());
        response.body?.pipeTo(new WritableStream()).catch(() => {});
      }
    };
    const watches = async (): Promise<number> =>
      [
        ...(await ns.cluster.request("GET", "/metrics")).matchAll(
          /^apiserver_longrunning_requests\{.*resource="(?:errand|pods).*verb="WATCH".* (\d+)$/gm,
        ),
      ].reduce((sum, [, each]) => sum + Number(each), 0);
    await open(0);
    const baseline = { name: "with one", samples: [await watches()] };
    await each(count - 1, (n) => open(n + 1));
    const what = `${count} open dashboards, of ${bench.size(ERRANDS)} errands`;
    bench.report({ what: `${what}: watches`, unit: "", samples: [await watches()], baseline, target: atMostTimes(1) });
    const peakKb = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, "utf8"))?.[1]);
    bench.report({
      what: "The server's peak memory",
      unit: "MB",
      samples: [(peakKb * 1024) / 1e6],
      target: atMost(250),
    });
  } finally {
    server.child.kill("SIGKILL");
    await plane.stop();
    await rm(dir, { recursive: true, force: true });
  }
}

function onDatabase(measure: (bench: Bench, database: Database) => Promise<void>): Case["run"] {
  return async (bench) => {
    const database = new Database();
    try {
      await database.start();
      await measure(bench, database);
    } finally {
      await database.remove();
    }
  };
}

export const ARCHIVE_CASES: readonly Case[] = [
  { name: "history", run: onDatabase(pages) },
  { name: "dashboards", run: dashboards },
  { name: "archive", run: onDatabase(floods) },
  { name: "logs", run: onDatabase(printing) },
];

import { readFileSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { beforeAll, expect, onTestFinished } from "vitest";
import { accessTo } from "../faults/rig/access.js";
import { FaultProxy } from "../faults/rig/proxy.js";
import { job, jobConfig, task } from "../support/furiko.js";
import { errand, repositoryRoot, shell, startErrand } from "../support/index.js";
import { keptnDefinition, keptnTask, shellDefinition } from "../support/keptn.js";
import { freePort, scrape, untilValues, valuesOf } from "../support/metrics.js";
import { Quarks, quarksJob } from "../support/quarks.js";
import { useServedOperator } from "../support/served.js";
import { type Server, tokenWith } from "../support/server.js";
import { condaTool } from "../support/tools.js";

const port = await freePort();
const { test, operator, database, serve } = useServedOperator({
  dialects: ["quarks", "keptn", "furiko"],
  args: ["--merge-window", "0s", "--http-port", `${port}`],
});
const KEEP_NONE = { history: { succeeded: 0, failed: 0 } };
let server: Server;
beforeAll(async () => {
  server = await serve();
});

const stored = (ns) =>
  database.query(
    `select dialect, r.name, phase, (select string_agg(encode(head, 'escape'), '' order by position) from errand_logs where run_uid = uid) as log
     from errand_runs r join errand_definitions d on d.id = definition_id where namespace = $1 order by dialect, finished_at`,
    ns.name,
  );
const untilStored = (ns, count) =>
  ns.until(
    () => stored(ns),
    (rows) => rows.length === count,
  );
const logsIn = async (ns) => (await stored(ns)).map(({ log }) => log);
/** Of the logs that are marked as incomplete, why. */
const marksIn = async (ns) =>
  (
    await database.query(
      `select incomplete from errand_logs join errand_runs on uid = run_uid join errand_definitions d on d.id = definition_id
       where namespace = $1 and incomplete is not null`,
      ns.name,
    )
  ).map(({ incomplete }) => incomplete);
const counted = async (result) => valuesOf(await scrape(port), "errand_archive_runs_total", { result })[0];

/** The command line of someone who has a token and no kubeconfig. */
async function commandLine(ns) {
  const env = { ERRAND_SERVER: server.url, ERRAND_TOKEN: await tokenWith(ns, "reader", ["get", "start", "logs"]) };
  const cli = (...args) => startErrand([...args, "-n", ns.name], { env: { ...env, KUBECONFIG: "/absent" } }).exited;
  return { cli, env };
}

test("a pruned run can be listed, searched and read, with every byte of its log", async ({ ns }) => {
  const steps = [
    {
      name: "dump",
      results: ["SIZE"],
      template: shell(`printf 'a\\0b\\377\\n'; printf '7\\n' > "$ERRAND_RESULT/SIZE"`),
    },
    { name: "check", template: shell('echo "checked $WHAT"; [ "$WHAT" = orders ]') },
  ];
  await ns.apply(errand("backup", { ...KEEP_NONE, parameters: [{ name: "WHAT" }], steps }));
  const odd = "50%_'); drop table errand_runs; --";
  const good = await ns.start("backup", { parameters: { WHAT: "orders" }, requestedBy: await whoAmI(ns) });
  await untilStored(ns, 1);
  const bad = await ns.start("backup", { parameters: { WHAT: odd }, requestedBy: await whoAmI(ns) });
  await untilStored(ns, 2);
  await Promise.all([ns.untilGone("ErrandRun"), ns.untilGone("Pod")]);
  expect((await stored(ns))[0].log).toBe("a\\000b\\377\nchecked orders\n");

  const { cli, env } = await commandLine(ns);
  const search = async (query) => {
    const { body } = await server.ask(env.ERRAND_TOKEN, `GET /api/v1/history?${new URLSearchParams(query)}`);
    return (
      body.error ?? [
        ...body.runs.map(({ name }) => name),
        ...(body.next ? await search({ ...query, after: body.next }) : []),
      ]
    );
  };
  expect(await search({ limit: 1 })).toEqual([bad, good]);
  expect(await search({ q: odd })).toEqual([bad]);
  expect(await search({ q: "%" })).toEqual([bad]);
  expect(await search({ q: "ORDERS size=7" })).toEqual([good]);
  expect(await search({ by: await whoAmI(ns), phase: "Succeeded" })).toEqual([good]);
  expect(await search({ by: "someone" })).toEqual([]);
  expect(await search({ since: "2999-01-01T00:00:00Z" })).toEqual([]);
  expect(await search({ q: "\0" })).toBe("q: must not hold a NUL");

  const [listed, got, log] = await Promise.all([
    cli("history", "backup", "--since", "1h", "--phase", "Failed"),
    cli("get", good, "-o", "json"),
    startErrand(["logs", bad, "--step", "check", "-n", ns.name], { env: { ...env, KUBECONFIG: ns.cluster.kubeconfig } })
      .exited,
  ]);
  expect(listed.stdout).toMatch(new RegExp(`^NAME.*\\n${bad} .*Failed.*\\n$`));
  expect(JSON.parse(got.stdout)).toMatchObject({ phase: "Succeeded", results: { SIZE: "7" }, steps: [{}, {}] });
  expect(log).toMatchObject({ code: 0, stdout: `checked ${odd}\n` });
  expect(await cli("logs", bad, "--attempt", "9")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("No logs: no such attempt has started"),
  });
});

test.concurrent.for(["Errand", "Namespace"])(
  "keeps the queued runs, and the log, of a deleted %s",
  async (kind, { ns }) => {
    const [hold, requestedBy] = [await ns.hold(), await whoAmI(ns)];
    const template = shell(`trap 'echo stopped; exit 143' TERM; echo began\n${hold.script}`);
    await ns.apply(errand("job", { template }));
    const first = await ns.start("job", { requestedBy });
    await ns.untilPhase(first, "Running");
    await ns.until(() => hold.waiting === 1);
    await Promise.all(Array.from({ length: 14 }, () => ns.start("job", { requestedBy })));
    await ns.until(async () => (await ns.runsOf("job")).every(({ metadata }) => metadata.ownerReferences));
    await ns.until(
      async () =>
        (await database.query("select from errand_open_logs where state::text like $1", `%${first}%`)).length > 0,
    );
    const { uid } = (await ns.get("Namespace", ns.name)).metadata;
    await ns.delete(kind, kind === "Errand" ? "job" : ns.name);
    await ns.untilGone("ErrandRun");
    const rows = await untilStored(ns, 15);
    expect(rows.find(({ name }) => name === first).log).toMatch(/^began\n/);
    expect(await marksIn(ns)).toEqual([]);
    expect(await database.query("select namespace_uid from errand_definitions where namespace = $1", ns.name)).toEqual([
      { namespace_uid: uid },
    ]);
  },
);

test.concurrent("keeps a run that has no finalizer, and is deleted while it runs", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(shellDefinition("check", `echo began\n${hold.script}`), keptnTask("check-1", "check"));
  await ns.until(
    async () =>
      (
        await database.query(
          "select from errand_open_logs where run_uid = $1",
          (
            await ns.get("KeptnTask", "check-1")
          ).metadata.uid,
        )
      ).length > 0,
  );
  await ns.delete("KeptnTask", "check-1");
  expect(await untilStored(ns, 1)).toMatchObject([{ phase: "Canceled", log: expect.stringMatching(/^began\n/) }]);
});

test.concurrent("reads the pods that go with a released workspace", async ({ ns }) => {
  const steps = ["one", "two"].map((name) => ({ name, template: shell(`echo ${name}`) }));
  await ns.apply(errand("job", { workspace: { size: "1Gi", release: "OnSuccess" }, steps }));
  const { metadata } = await ns.run("job", { requestedBy: await whoAmI(ns) });
  await ns.untilGone("Pod");
  expect(await logsIn(ns)).toEqual(["one\ntwo\n"]);
  const { env } = await commandLine(ns);
  const withCluster = { env: { ...env, KUBECONFIG: ns.cluster.kubeconfig } };
  expect(await startErrand(["logs", metadata.name, "-n", ns.name], withCluster).exited).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/one\n.*two\n$/),
  });
});

test.concurrent.for(["Failed", "Canceled"])(
  "reads a Job that it stops, for a run that ends %s",
  async (phase, { ns }) => {
    const hold = await ns.hold();
    const template = shell(`echo stuck\n${hold.script}`, {}, { restartPolicy: "Never" });
    await ns.apply(
      errand("job", { jobTemplate: { spec: { template } }, timeouts: phase === "Failed" ? { run: "12s" } : {} }),
    );
    const name = await ns.start("job", { requestedBy: await whoAmI(ns) });
    await ns.until(() => hold.waiting === 1);
    await ns.untilPhase(name, "Running");
    if (phase === "Canceled") await ns.cancel(name);
    expect(await untilStored(ns, 1)).toMatchObject([{ phase, log: expect.stringMatching(/^stuck\n/) }]);
    expect([await ns.list("Pod"), await marksIn(ns)]).toEqual([[], []]);
  },
);

test.concurrent("reads a Keptn task that runs out of retries, whose pod Kubernetes deletes", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(
    shellDefinition("check", `echo try\n${hold.script}\nexit 1`),
    keptnTask("check-1", "check", { retries: 1 }),
  );
  await ns.until(() => hold.waiting === 1);
  hold.open();
  expect(await untilStored(ns, 1)).toMatchObject([{ phase: "Failed", log: expect.stringMatching(/^try\n/) }]);
});

test.concurrent("reads the pod that a QuarksJob asks to have deleted", async ({ ns }) => {
  await Quarks.in(ns);
  await ns.apply(quarksJob("seed", "once", { ...shell("echo seeded"), metadata: { labels: { delete: "pod" } } }));
  expect(await untilStored(ns, 1)).toMatchObject([{ log: "seeded\n" }]);
  await Promise.all([ns.untilGone("Job"), ns.untilGone("Pod")]);
});

test.concurrent("shows and finds every value that a run had, however late it comes", async ({ ns }) => {
  const parameters = [{ name: "LONG" }, { name: "REGION", default: "antarctica" }];
  await ns.apply(errand("job", { ...KEEP_NONE, parameters, template: shell("true") }));
  const LONG = "word ".repeat(1920);
  await ns.start("job", { parameters: { LONG }, requestedBy: await whoAmI(ns) });
  const option = { type: "String", name: "region", string: { default: "arctic" } };
  const config = jobConfig("report", "Allow", task("true"));
  await ns.apply(
    { ...config, spec: { ...config.spec, option: { options: [option] } } },
    job("report-1", { configName: "report" }),
  );
  const script = { deno: { inline: { code: "Deno.exit(0)" }, parameters: { map: { region: "$tundra" } } } };
  await ns.apply(keptnDefinition("check", script), keptnTask("check-1", "check", { timeout: "1s" }));
  const [{ name }] = await untilStored(ns, 3);
  const { cli } = await commandLine(ns);
  const [found, got] = await Promise.all([cli("history", "--search", "antarctica"), cli("get", name, "-o", "json")]);
  expect(found.stdout).toContain(name);
  expect(JSON.parse(got.stdout).parameters).toEqual({ LONG, REGION: "antarctica" });
  const others = await database.query(
    "select detail -> 'parameters' as values from errand_runs where search like $1 and search like '%region=%' and name <> $2 order by name",
    `${ns.name} %`,
    name,
  );
  expect(others).toEqual([{ values: { region: "$tundra" } }, { values: { region: "arctic" } }]);
});

test.concurrent("tells runs of one name apart by their UIDs", async ({ ns }) => {
  await ns.apply(errand("job", { parameters: [{ name: "WHICH" }], template: shell("echo $WHICH") }));
  const [requestedBy, uids] = [await whoAmI(ns), []];
  for (const WHICH of ["earlier", "later"]) {
    await ns.delete("ErrandRun");
    await ns.untilGone("ErrandRun");
    const spec = { errand: "job", parameters: { WHICH }, requestedBy };
    uids.push(
      (await ns.create({ apiVersion: "errand.dev/v1", kind: "ErrandRun", metadata: { name: "same" }, spec })).metadata
        .uid,
    );
    await untilStored(ns, uids.length);
  }
  const { cli, env } = await commandLine(ns);
  expect((await cli("history")).stdout).toMatch(new RegExp(`same +${uids[1]} .*\nsame +${uids[0]} `));
  expect((await cli("logs", uids[0])).stdout).toBe("earlier\n");
  const read = async (name) =>
    (await server.ask(env.ERRAND_TOKEN, `GET /api/v1/namespaces/${ns.name}/runs/${name}`)).body;
  expect(await read(uids[0])).toMatchObject({ name: "same", uid: uids[0], parameters: { WHICH: "earlier" } });
  // The later one is still in the cluster.
  expect(await read(uids[1])).toEqual(await read("same"));
});

test("a kubelet that cannot be reached leaves a mark, until the next leader can read it", async ({ ns }) => {
  const { token } = await accessTo(await ns.kubeconfigOf("errand", operator.systemNamespace));
  const proxy = new FaultProxy({ ...(await accessTo(ns.cluster.kubeconfig)), token });
  const dir = await mkdtemp(`${tmpdir()}/errand-test-`);
  onTestFinished(() => rm(dir, { recursive: true }).then(() => proxy.close()));
  await writeFile(`${dir}/kubeconfig`, JSON.stringify(await proxy.listen()));
  proxy.add(({ subresource }) => (subresource === "log" ? { kind: "refuse", status: 500 } : undefined));
  await operator.kill();
  await operator.start({ env: { ...database.env, KUBECONFIG: `${dir}/kubeconfig` } });
  await ns.apply(errand("job", { ...KEEP_NONE, template: shell("echo done") }));
  await ns.run("job", { requestedBy: await whoAmI(ns) });
  await untilStored(ns, 1);
  expect(await marksIn(ns)).toEqual([expect.stringContaining("could not be read yet")]);

  await operator.restart();
  await ns.untilGone("ErrandRun");
  expect([await logsIn(ns), await marksIn(ns)]).toEqual([["done\n"], []]);
});

test("the next leader carries on with a log, and marks one whose pod went while there was none", async ({ ns }) => {
  const [hold, requestedBy] = [await ns.hold(), await whoAmI(ns)];
  await ns.apply(
    errand("job", { concurrency: { limit: 2 }, template: shell(`printf 'one\\ntw'\n${hold.script}\necho o`) }),
  );
  const [kept, lost] = [await ns.start("job", { requestedBy }), await ns.start("job", { requestedBy })];
  await ns.until(async () => (await database.query("select from errand_open_logs where size = 6")).length === 2);
  await operator.kill();
  const pod = (await ns.get("ErrandRun", lost)).status.attempts[0].name;
  await ns.cancel(lost);
  await ns.patch("Pod", pod, { metadata: { finalizers: null } });
  await ns.delete("Pod", pod);
  await ns.untilGone("Pod", pod);
  await operator.start();
  hold.open();
  await untilStored(ns, 2);
  const { cli } = await commandLine(ns);
  const [whole, cut] = await Promise.all([cli("logs", kept), cli("logs", lost)]);
  expect(whole).toMatchObject({ stdout: "one\ntwo\n", stderr: "" });
  expect(cut.stdout).toBe("one\ntw\n… lines may be missing here: it was gone before it could be archived …\n");
  expect(await database.query("select from errand_log_parts")).toEqual([]);
});

test("a run that is pruned as it ends can still be followed to its end", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(errand("job", { ...KEEP_NONE, template: shell(hold.script) }));
  const token = await tokenWith(ns, "reader", ["get"]);
  const name = await ns.start("job", { requestedBy: await whoAmI(ns) });
  const own = await serve();
  const headers = { authorization: `Bearer ${token}` };
  const stream = await fetch(`${own.url}/api/v1/namespaces/${ns.name}/runs/${name}/events`, { headers });
  own.child.kill("SIGSTOP");
  hold.open();
  await ns.untilGone("ErrandRun");
  own.child.kill("SIGCONT");
  const events = (await stream.text()).match(/^data: .*/gm).map((line) => JSON.parse(line.slice(6)));
  expect(events.slice(-2)).toMatchObject([{ run: { phase: "Succeeded" } }, { type: "end", deleted: false }]);
});

test("a secret that was given in the clear is not archived", async ({ ns }) => {
  await ns.apply(errand("job", { parameters: [{ name: "TOKEN", type: "secret" }], template: shell("true") }));
  const { metadata } = await ns.run("job", { parameters: { TOKEN: "hunter2" }, requestedBy: await whoAmI(ns) });
  expect(await untilStored(ns, 1)).toMatchObject([{ phase: "Failed" }]);
  expect(JSON.stringify(await database.query("select * from errand_runs where uid = $1", metadata.uid))).not.toContain(
    "hunter2",
  );
});

test("keeps the runs of every dialect, which the server shows but does not write", async ({ ns }) => {
  await Quarks.in(ns);
  const owner = await ns.apply(jobConfig("report", "Allow", task("echo furiko")));
  await ns.apply(shellDefinition("check", "echo keptn"), keptnTask("check-1", "check"));
  await ns.apply(job("report-1", { configName: owner.metadata.name }), quarksJob("seed", "once", shell("echo quarks")));
  const rows = await untilStored(ns, 3);
  expect(rows).toMatchObject(
    ["furiko", "keptn", "quarks"].map((it) => ({ dialect: it, phase: "Succeeded", log: `${it}\n` })),
  );

  const token = await tokenWith(ns, "admin", []);
  await ns.kubectl("create", "rolebinding", "all", "--clusterrole=cluster-admin", `--serviceaccount=${ns.name}:admin`);
  await ns.until(async () => (await server.ask(token, "GET /api/v1/history")).body.runs.length === 3);
  for (const { dialect, name } of rows) {
    const run = `/api/v1/namespaces/${ns.name}/runs/${name}`;
    expect((await server.ask(token, `GET ${run}/logs`)).text).toContain(dialect);
    expect((await server.ask(token, `POST ${run}/cancel`)).body.error).toContain("is read-only");
  }
});

test("a database that is down delays no run and no deletion, and all is stored later", async ({ ns }) => {
  await ns.apply(errand("job", { ...KEEP_NONE, template: shell("echo done") }));
  const [{ env }, requestedBy, dropped] = [await commandLine(ns), await whoAmI(ns), await counted("dropped")];
  await database.stop();
  onTestFinished(() => database.start());
  const names = [];
  for (let made = 0; made < 3; made++) names.push((await ns.run("job", { requestedBy })).metadata.name);
  await ns.until(async () => (await ns.list("ErrandRun")).every(({ metadata }) => !metadata.finalizers?.length));
  await untilValues(port, "errand_archive_backlog", {}, [3]);
  await ns.delete("ErrandRun", names[0]);
  await ns.untilGone("ErrandRun", names[0]);
  await ns.delete("Pod", (await ns.get("ErrandRun", names[1])).status.attempts[0].name);
  await ns.until(async () => (await ns.list("Pod")).length === 1);
  const run = `namespaces/${ns.name}/runs`;
  for (const path of ["history", `${run}/${names[0]}/logs`, `${run}/${names[1]}/logs`]) {
    const refused = await server.ask(env.ERRAND_TOKEN, `GET /api/v1/${path}`);
    expect([refused.status, refused.body.error]).toEqual([503, expect.stringContaining("cannot be read just now")]);
  }
  expect((await server.ask(env.ERRAND_TOKEN, `GET /api/v1/${run}/${names[2]}/logs`)).text).toBe("done\n");

  await database.start();
  await ns.untilGone("ErrandRun");
  expect((await untilStored(ns, 3)).map(({ name, log }) => [name, log]).sort()).toEqual(
    names.map((name) => [name, "done\n"]).sort(),
  );
  expect(await counted("dropped")).toBe(dropped);
  expect((await operator.log()) + server.output()).not.toContain(new URL(database.url).password);
});

test("a run is stored whole and once, after a crash in the middle of its write and a database that refuses writes", async ({
  ns,
}) => {
  await ns.apply(errand("job", { history: { succeeded: 1 }, template: shell("echo done") }));
  const [blocker, requestedBy] = [await database.connect(), await whoAmI(ns)];
  await blocker.query("begin; lock table errand_logs");
  const first = await ns.run("job", { requestedBy });
  await ns.until(async () => (await database.query("select from pg_locks where not granted")).length > 0);
  await operator.kill();
  await blocker.end();
  expect(await stored(ns)).toEqual([]);

  const readOnly = (state) =>
    database
      .query(`alter system set default_transaction_read_only = ${state}`)
      .then(() => database.query("select pg_reload_conf()"));
  await readOnly("on");
  await operator.start();
  await ns.until(async () => (await operator.log()).includes("read-only transaction"));
  const second = await ns.run("job", { requestedBy });
  expect(await ns.runsOf("job")).toHaveLength(2);
  await readOnly("off");
  await untilStored(ns, 2);
  await ns.untilGone("ErrandRun", first.metadata.name);

  await operator.restart();
  await ns.patch("Errand", "job", { spec: KEEP_NONE });
  await ns.untilGone("ErrandRun");
  expect(await stored(ns)).toMatchObject(
    [first, second].map(({ metadata }) => ({ name: metadata.name, log: "done\n" })),
  );
  expect([await counted("stored"), await counted("dropped")]).toEqual([0, 0]);
});

test("a later release's schema is left alone", async ({ ns }) => {
  await ns.apply(errand("job", { template: shell("true") }));
  await database.query("insert into errand_migrations values (999)");
  await ns.run("job", { requestedBy: await whoAmI(ns) });
  await ns.until(async () => (await operator.log()).includes("the archive has schema 999"));
  expect(await stored(ns)).toEqual([]);
  expect((await server.ask(await tokenWith(ns, "reader", ["get"]), "GET /api/v1/history")).status).toBe(503);
  await database.query("delete from errand_migrations where version = 999");
  await untilStored(ns, 1);
});

test.for([
  [1, "disk full\n"],
  [2, "… lines may be missing here: it was rotated …\ndisk full\n"],
])(
  "opens the archive as schema %i recorded it, and deletes what is past the retention",
  async ([schema, text], { ns }) => {
    await operator.kill();
    await database.query("drop schema public cascade; create schema public");
    const recorded = readFileSync(`${repositoryRoot}test/interop/archive-schemas/${schema}.sql`, "utf8");
    await database.query(recorded.replaceAll("shop", ns.name));
    const { uid } = (await ns.get("Namespace", ns.name)).metadata;
    await database.query("update errand_definitions set namespace_uid = $1", uid);
    await database.query("update errand_runs set finished_at = now() - interval '89 days'");
    // Schema 1 searched the first 8,192 characters.
    if (schema === 1)
      await database.query(
        "update errand_runs set search = rpad(search, 8192, ' x'), detail = jsonb_set(detail::jsonb, '{parameters}', $1)::json",
        { LONG: `${"x ".repeat(4800)}needle` },
      );
    await operator.start();
    await ns.apply(errand("backup", { template: shell("true") }));
    await ns.run("backup", { requestedBy: await whoAmI(ns) });
    await untilStored(ns, 2);
    const { cli } = await commandLine(ns);
    const [listed, log] = await Promise.all([cli("history", "backup"), cli("logs", "backup-recorded")]);
    expect(listed.stdout).toMatch(/Succeeded.*\nbackup-recorded .*Failed/);
    expect(log.stdout).toBe(text);
    if (schema === 1) expect((await cli("history", "--search", "needle")).stdout).toContain("backup-recorded");

    await database.query(
      "update errand_runs set finished_at = now() - interval '91 days' where name = 'backup-recorded'",
    );
    await operator.restart();
    expect(await untilStored(ns, 1)).toMatchObject([{ phase: "Succeeded" }]);
  },
);

test("errand dev --archive has a history, and the commands find it", async () => {
  const dir = await mkdtemp(`${tmpdir()}/errand-test-`);
  onTestFinished(() => rm(dir, { recursive: true, force: true }));
  const script = `printf %s "$MANIFEST" | kubectl apply -f - && errand run job --wait
    until [ -z "$(kubectl get errandruns,pods -o name)" ]; do sleep 0.2; done
    errand logs "$(errand history job | awk 'NR == 2 {print $1}')"`;
  const env = {
    MANIFEST: JSON.stringify(errand("job", { ...KEEP_NONE, template: shell("echo from the archive") })),
    ERRAND_POSTGRES_BIN: `${await condaTool("postgresql")}/bin`,
  };
  const args = ["dev", "--archive", "--dir", dir, "--dialects", "", "--", "sh", "-ec", script];
  const { code, stdout, stderr } = await startErrand(args, { env }).exited;
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/from the archive\n$/);
});

async function whoAmI(ns) {
  const review = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview", metadata: {} };
  return (await ns.create(review)).status.userInfo.username;
}

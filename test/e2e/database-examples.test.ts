import { mkdtemp, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { condaTool, envFrom, errand, isFinished, loadImage, secret, shell, useOperator } from "../support/index.js";

const { test, operator } = useOperator();
const image = "postgres:17";
const example = (name) => readFile(new URL(`../../examples/${name}.yaml`, import.meta.url), "utf8");

beforeAll(async () => {
  const prefix = await condaTool("postgresql");
  const programs = ["initdb", "postgres", "psql", "pg_dump"].map((name) => `${prefix}/bin/${name}`);
  const modules = ["dict_snowball", "plpgsql"].map((name) => `${prefix}/lib/${name}.so`);
  await loadImage(image, { programs: [...programs, ...modules], folders: [`${prefix}/share`] });
});

/** Starts PostgreSQL in a pod, with the examples' roles, and stores the administrator's login in the Secret `database`. */
async function startDatabase(ns) {
  const script = `
    echo postgres:x:999:999::/tmp:/bin/sh > /etc/passwd; echo administrator > /tmp/password
    su postgres -c 'initdb -D /tmp/data --no-sync --auth scram-sha-256 --pwfile /tmp/password'
    echo 'host all all all scram-sha-256' >> /tmp/data/pg_hba.conf
    echo 'CREATE ROLE app LOGIN; CREATE ROLE app_a IN ROLE app; CREATE ROLE app_b IN ROLE app' |
      su postgres -c 'postgres --single -D /tmp/data postgres'
    su postgres -c 'postgres -D /tmp/data -h 0.0.0.0 -F' & wait $!`;
  const readinessProbe = { tcpSocket: { port: 5432 }, periodSeconds: 1 };
  const { spec } = shell(script, { image, readinessProbe }, { terminationGracePeriodSeconds: 1 });
  await ns.create({ apiVersion: "v1", kind: "Pod", metadata: { name: "postgres" }, spec });
  const { status } = await ns.untilObject("Pod", "postgres", (pod) => pod.status.containerStatuses?.[0].ready === true);
  const login = { PGHOST: status.podIP, PGUSER: "postgres", PGPASSWORD: "administrator", PGDATABASE: "postgres" };
  await ns.apply(secret("database", login));
}

test.concurrent("a migration runs once for each version, takes turns with the backup, and survives a rollback", async ({
  ns,
}) => {
  const path = await mkdtemp(join(process.env.CLUSTER_DIR ?? tmpdir(), "backups-"));
  const claimRef = { namespace: ns.name, name: "backups" };
  const volume = { capacity: { storage: "1Gi" }, accessModes: ["ReadWriteOnce"], claimRef };
  const spec = { ...volume, hostPath: { path, type: "DirectoryOrCreate" } };
  await ns.create({ apiVersion: "v1", kind: "PersistentVolume", metadata: { name: ns.name }, spec });
  await startDatabase(ns);
  const v1 = parse(await example("migration"));
  await ns.apply(await example("backup"), v1);
  await ns.untilCondition("migrate", "Ready");

  const v2 = structuredClone(v1);
  v2.spec.triggers.once.key = "v2";
  v2.spec.template.spec.containers[0].args = ["--command=SELECT pg_sleep(2); CREATE TABLE refunds (id bigint)"];
  await ns.apply(v2);
  await ns.until(async () => (await ns.runsOf("migrate"))[1]?.status.startTime !== undefined);
  const backup = await ns.run("backup");
  const [, migration] = await ns.untilRuns("migrate", 2);
  expect(Date.parse(backup.status.startTime)).toBeGreaterThanOrEqual(Date.parse(migration.status.finishTime));
  expect(await ns.logsOf(backup)).toBe("Dumped 2 table(s)\n");

  await ns.apply(v1);
  await ns.untilCondition("migrate", "Ready");
  await operator.barrier();
  expect(await ns.runsOf("migrate")).toHaveLength(2);
});

test.concurrent("a rotated password logs in, and the one before it no longer does", async ({ ns }) => {
  await startDatabase(ns);
  await ns.apply(await example("rotation"));
  await ns.untilCondition("apply-password", "Ready");
  const first = await ns.data("Secret", "app-login");

  await ns.run("new-password");
  await ns.untilRuns("apply-password", 2);
  await ns.apply(secret("old-login", { PGUSER: "app", PGPASSWORD: String(first.PGPASSWORD) }));
  const login = (name) =>
    errand(name, {
      template: shell("psql -tAc 'SELECT current_user'", { image, ...envFrom("Secret", "database", name) }),
    });
  await ns.apply(login("app-login"), login("old-login"));
  const [now, before] = await Promise.all([ns.run("app-login"), ns.run("old-login")]);
  expect(await ns.logsOf(now)).toBe("app\n");
  expect(await ns.logsOf(before)).toContain("password authentication failed");
});

test.concurrent("a rotation revokes the old login only when its last pod has gone, so no login fails", async ({
  ns,
}) => {
  await startDatabase(ns);
  const hold = await ns.hold();
  const [rotation, api] = parseAllDocuments(await example("rotation-with-restart")).map((each) => each.toJS());
  // A pod goes on logging in after it is told to stop, until the test lets it go.
  const { spec } = api.spec.template;
  spec.containers[0].lifecycle = { preStop: { exec: { command: ["sh", "-c", hold.script] } } };
  spec.terminationGracePeriodSeconds = 300;
  await ns.apply(rotation, api);
  await ns.untilObject("Secret", "api-login");
  await ns.until(async () => {
    hold.release();
    return (await ns.runsOf("rotate-login")).some(isFinished);
  });
  await ns.untilCondition("rotate-login", "Ready");
  const first = await ns.data("Secret", "api-login");
  const serving = async () => (await ns.list("Pod", "app=api")).find(({ metadata }) => !metadata.deletionTimestamp);
  const old = await serving();
  const loginsOf = async (pod) => (await ns.logs(pod.metadata.name)).split("\n").slice(0, -1);

  const name = await ns.start("rotate-login");
  await ns.until(() => hold.waiting === 1);
  const fresh = await serving();
  await ns.until(async () => (await loginsOf(fresh)).length > 0);
  const soFar = (await loginsOf(old)).length;
  const logins = await ns.until(
    () => loginsOf(old),
    ({ length }) => length > soFar + 2,
  );
  expect(new Set(logins)).toEqual(new Set(["app_a"]));
  const { steps } = (await ns.get("ErrandRun", name)).status;
  expect(steps.find((step) => step.name === "revoke").attempts ?? []).toEqual([]);

  hold.open();
  expect((await ns.untilFinished(name)).status.phase).toBe("Succeeded");
  expect(new Set(await loginsOf(fresh))).toEqual(new Set(["app_b"]));
  // The database's log also covers the pods that have gone.
  const refusal = /authentication failed|not permitted to log in/;
  expect(await ns.logs("postgres")).not.toMatch(refusal);

  await ns.apply(secret("old-login", { PGUSER: "app_a", PGPASSWORD: String(first.PGPASSWORD) }));
  const template = shell("psql -c 'SELECT 1'", { image, ...envFrom("Secret", "database", "old-login") });
  await ns.apply(errand("old-login", { template }));
  expect((await ns.run("old-login")).status.phase).toBe("Failed");
  expect(await ns.logs("postgres")).toMatch(refusal);
});

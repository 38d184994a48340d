import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { get } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { type ControlPlane, startControlPlane } from "../../src/dev/control-plane.js";
import { startLocalNode } from "../../src/dev/node/index.js";
import { scriptTemplate } from "../../src/errand/run/pod/script.js";
import { Pods, processesWith, sh, uniqueSleep } from "../support/dev-pods.js";
import { Cluster, configMap, until } from "../support/index.js";

let dir: string;
let plane: ControlPlane;
let pods: Pods;

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "errand-test-"));
  plane = await startControlPlane({ dir, audit: true });
  pods = await Pods.in(await Cluster.connect(plane.kubeconfig));
});

afterAll(async () => {
  await plane.stop();
  await until(() => processesWith(dir).length === 0);
  await rm(dir, { recursive: true });
});

async function startNode(changes = {}) {
  const node = await startLocalNode({ controlPlane: plane, dir, errandCommand: ["true"], ...changes });
  onTestFinished(node.stop);
  return node;
}

function answerTo(url: string, token?: string): Promise<number | string | undefined> {
  const options = { ca: plane.credentials.cert, headers: token ? { authorization: `Bearer ${token}` } : {} };
  return new Promise((settle) =>
    get(url, options, (response) => settle(response.resume().statusCode)).on("error", () => settle("refused")),
  );
}

test("every port wants credentials, and a service account gets only its own rights", async () => {
  await startNode();
  const [etcd] = processesWith(`--data-dir=${dir}`);
  const etcdUrls = [...etcd.matchAll(/--listen-\w+-urls=(\S+)/g)].map(([, url]) => `${url}/version`);
  const { Port } = (await pods.get("Node", "local")).status.daemonEndpoints.kubeletEndpoint;
  const urls = [`${plane.server}/version`, ...etcdUrls, `https://127.0.0.1:${Port}/containerLogs/a/b/c`];
  expect(await Promise.all(urls.map((url) => answerTo(url)))).toEqual([401, "refused", "refused", "refused"]);

  const tokens = `/api/v1/namespaces/${pods.name}/serviceaccounts/default/token`;
  const { token } = (await pods.cluster.request("POST", tokens, {})).status;
  expect(await answerTo(`${plane.server}/version`, token)).toBe(200);
  expect(await answerTo(`${plane.server}/api/v1/secrets`, token)).toBe(403);
  await until(async () => (await readFile(plane.auditLog, "utf8")).includes(`serviceaccount:${pods.name}:default`));
});

test("a new run of the node reports running pods as ended, and runs only those that never started", async () => {
  const sleep = uniqueSleep();
  const node = await startNode();
  await pods.start("running", sh(`echo once; ${sleep}`), { restartPolicy: "OnFailure" });
  await pods.start("waiting", sh("true", { envFrom: [{ configMapRef: { name: "late" } }] }));
  await pods.untilLogged("running", "once");
  await pods.until("waiting", ({ containerStatuses }) => containerStatuses !== undefined);
  await node.stop();
  expect(processesWith(sleep)).toEqual([]);

  await pods.apply(configMap("late", {}));
  await startNode();
  expect(await pods.ended("running")).toMatchObject({
    phase: "Failed",
    containerStatuses: [{ restartCount: 0, state: { terminated: { reason: "ContainerStatusUnknown" } } }],
  });
  await until(async () => expect(await pods.logs("running")).toBe("once\n"));
  expect((await pods.ended("waiting")).phase).toBe("Succeeded");
});

test("where bubblewrap is forbidden, the node says so and maps mount paths", async () => {
  const binDir = join(dir, "forbidding");
  await mkdir(binDir);
  await writeFile(join(binDir, "bwrap"), "#!/bin/sh\necho no namespaces >&2; exit 1", { mode: 0o755 });
  const said: string[] = [];
  await startNode({ controlPlane: { ...plane, binDir }, progress: (line: string) => said.push(line) });
  expect(said).toEqual([expect.stringMatching(/no namespaces.*plain processes/)]);

  const sleep = uniqueSleep();
  await pods.apply(configMap("files", { a: "1", b: "2" }));
  const task = sh(`${sleep} & cat /mnt/files/a "$B"; printf done >/dev/termination-log`, {
    env: [{ name: "B", value: "/mnt/files/b" }],
    volumeMounts: [{ name: "v", mountPath: "/mnt/files" }],
  });
  const ended = await pods.run("plain", task, { volumes: [{ name: "v", configMap: { name: "files" } }] });
  expect(ended).toMatchObject({ phase: "Succeeded", log: "12", message: "done" });
  expect(processesWith(sleep)).toEqual([]);

  // With no PID namespace, a script's launcher must stop its own children and no others.
  const { containers, volumes } = scriptTemplate({ runtime: "shell", source: `${sleep} & echo up; wait` }).spec;
  await pods.start("bystander", sh("echo up; exec sleep 999"));
  await pods.start("script", containers[0], { volumes });
  await Promise.all(["bystander", "script"].map((name) => pods.untilLogged(name, "up")));
  await pods.patch("Pod", "script", { spec: { activeDeadlineSeconds: 1 } });
  expect((await pods.ended("script")).containerStatuses[0].state.terminated.exitCode).toBe(143);
  expect(processesWith(sleep)).toEqual([]);
  expect((await pods.get("Pod", "bystander")).status.phase).toBe("Running");
});

test("objects and running pods survive a restart of etcd and the API server", async () => {
  await startNode();
  await pods.start("steady", sh("echo up; exec sleep 999"));
  await pods.untilLogged("steady", "up");
  await plane.restart();
  await pods.untilLogged("steady", "up");
  await pods.delete("Pod", "steady");
  await until(async () => (await pods.get("Pod", "steady")) === undefined);
});

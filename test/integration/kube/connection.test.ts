import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { afterAll, describe, expect } from "vitest";
import { loadConnection } from "../../../src/kube/auth/connection.js";
import { selectContext } from "../../../src/kube/auth/kubeconfig.js";
import { kubeconfig } from "../../support/index.js";
import { direct, listen, test } from "./fixture.js";

const real = await selectContext([kubeconfig], undefined);
const folder = await mkdtemp(join(tmpdir(), "errand-kubeconfig-"));
afterAll(() => rm(folder, { recursive: true }));

/** A client whose kubeconfig differs from the real one. */
async function clientWith(world, { cluster, user = real.user }, options = {}) {
  const file = join(await mkdtemp(join(folder, "config-")), "config");
  const config = {
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    clusters: [{ name: "c", cluster: { ...real.cluster, ...cluster } }],
    users: [{ name: "u", user }],
  };
  await writeFile(file, JSON.stringify(config));
  return world.client(options, await loadConnection({ kubeconfig: file }));
}

async function whoIs(client) {
  const body = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  const { status } = await client.request({
    method: "POST",
    path: `/apis/${body.apiVersion}/selfsubjectreviews`,
    body,
  });
  return status.userInfo;
}

async function accountToken({ admin, namespace }) {
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts`;
  await admin.request({ method: "POST", path, body: { metadata: { name: "robot" } } });
  return (await admin.request({ method: "POST", path: `${path}/robot/token`, body: { spec: {} } })).status.token;
}

describe.concurrent("a connection", () => {
  test("picks up a rotated token when the old one is refused", async ({ world }) => {
    const tokenFile = join(folder, world.namespace);
    await writeFile(tokenFile, "expired");
    const client = await clientWith(world, { user: { tokenFile } });
    await expect(whoIs(client)).rejects.toMatchObject({ status: 401 });
    await writeFile(tokenFile, await accountToken(world));
    expect((await whoIs(client)).username).toMatch(/:robot$/);
  });

  test("asks a plugin again when its token is refused", async ({ world }) => {
    const calls = join(folder, world.namespace);
    const script = `if [ -e "$1" ]; then t=$2; else t=expired; fi; echo >> "$1"; echo '{"status":{"token":"'$t'"}}'`;
    const args = ["-c", script, "plugin", calls, await accountToken(world)];
    const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "sh", args, interactiveMode: "Never" };
    const client = await clientWith(world, { user: { exec } });
    const users = await Promise.all([whoIs(client), whoIs(client), whoIs(client)]);
    expect(users.map(({ username }) => username.split(":").at(-1))).toEqual(["robot", "robot", "robot"]);
    expect(await readFile(calls, "utf8")).toBe("\n\n");
  });

  test("works from a pod's service account", async ({ world }) => {
    const serviceAccount = await mkdtemp(join(folder, "account-"));
    await writeFile(join(serviceAccount, "token"), await accountToken(world));
    await writeFile(join(serviceAccount, "ca.crt"), (await direct.credentials()).tls.ca);
    const { hostname, port } = new URL(real.server);
    const env = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
    const connection = await loadConnection({}, { env, home: folder, serviceAccount });
    expect((await whoIs(world.client({}, connection))).username).toMatch(/:robot$/);
  });

  test("acts as the user and groups that the kubeconfig names", async ({ world }) => {
    const client = await clientWith(world, { user: { ...real.user, as: "reader", "as-groups": ["a", "b"] } });
    expect(await whoIs(client)).toMatchObject({ username: "reader", groups: ["a", "b", "system:authenticated"] });
  });

  test("checks the server's certificate, against tls-server-name if there is one", async ({ world }) => {
    const misnamed = await clientWith(world, { cluster: { "tls-server-name": "other.invalid" } });
    await expect(whoIs(misnamed)).rejects.toThrow(/other\.invalid.* altnames/);
    const untrusted = { "certificate-authority": undefined, "certificate-authority-data": undefined };
    await expect(whoIs(await clientWith(world, { cluster: untrusted }))).rejects.toThrow(/certificate/);
    const insecure = await clientWith(world, { cluster: { ...untrusted, "insecure-skip-tls-verify": true } });
    expect(await whoIs(insecure)).toEqual(await whoIs(world.admin));
  });

  test("speaks plain HTTP, also to a server under a path", async ({ world }) => {
    world.proxy.fault = (incoming) => {
      incoming.url = incoming.url.replace("/clusters/a", "");
      return false;
    };
    const client = await clientWith(world, { cluster: { server: `${world.proxy.url}/clusters/a` }, user: {} });
    expect(await whoIs(client)).toEqual(await whoIs(world.admin));
    expect(world.proxy.requests[0]).toMatch(/^POST \/clusters\/a\/apis\//);
  });

  test("tunnels through proxy-url, and times out if the proxy hangs", async ({ world, onTestFinished }) => {
    const { host, hostname, port } = new URL(real.server);
    const asked = [];
    const proxy = createServer().on("connect", (request, socket) => {
      onTestFinished(() => void socket.destroy());
      if (asked.push(request.url) > 1) return;
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, connect(Number(port), hostname), socket, () => {});
    });
    onTestFinished(() => void proxy.close());
    const cluster = { "proxy-url": await listen(proxy) };
    expect(await whoIs(await clientWith(world, { cluster }))).toEqual(await whoIs(world.admin));
    expect(asked).toEqual([host]);
    await expect(whoIs(await clientWith(world, { cluster }, { timeoutMs: 200 }))).rejects.toThrow("no answer within");
  });
});

import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { loadConnection } from "./connection.js";

let home = "";
const pod = { KUBERNETES_SERVICE_HOST: "::1", KUBERNETES_SERVICE_PORT: "443" };

beforeEach(async () => {
  home = await mkdtemp(join(tmpdir(), "errand-connection-"));
});
afterEach(async () => {
  vi.useRealTimers();
  await rm(home, { recursive: true });
});

async function write(name, content) {
  const file = join(home, name);
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, typeof content === "string" ? content : JSON.stringify(content));
  return file;
}

const config = (name, user = {}) => ({
  "current-context": name,
  contexts: [{ name, context: { cluster: name, user: "u" } }],
  clusters: [{ name, cluster: { server: `https://${name}.invalid/` } }],
  users: [{ name: "u", user }],
});
const load = (options, env = {}) => loadConnection(options, { env, home, serviceAccount: join(home, "account") });
const loadUser = async (user) => load({ kubeconfig: await write("config", config("a", user)) });
const bearer = ({ headers }) => headers.authorization ?? headers.Authorization;

function plugin(script, more = {}) {
  const apiVersion = "client.authentication.k8s.io/v1";
  return { exec: { apiVersion, command: process.execPath, args: ["-e", script], interactiveMode: "Never", ...more } };
}

test("prefers the flag, then KUBECONFIG, then the home folder, then the pod", async () => {
  await write(".kube/config", config("home"));
  await write("account/token", "t");
  await write("account/namespace", "ops\n");
  const env = { ...pod, KUBECONFIG: await write("env", config("env")) };
  const found = await Promise.all([
    load({ kubeconfig: await write("flag", config("flag")) }, env),
    load({}, env),
    load({}, pod),
    load({ context: "home" }, pod),
    load({}),
  ]);
  expect(found.map(({ server, namespace }) => `${server} ${namespace}`)).toEqual([
    "https://flag.invalid ops",
    "https://env.invalid ops",
    "https://home.invalid ops",
    "https://home.invalid ops",
    "https://home.invalid default",
  ]);
  await rm(join(home, ".kube"), { recursive: true });
  expect(await load({}, pod)).toMatchObject({ server: "https://[::1]:443", namespace: "ops" });
});

const withContext = (context) => ({ ...config("a"), contexts: [{ name: "a", context }] });

test.each([
  ["an empty file", "", {}, "https://[::1]:443 ops"],
  ["no current context", { ...config("a"), "current-context": "" }, {}, "https://[::1]:443 ops"],
  ["a context that only has a namespace", withContext({ namespace: "shop" }), {}, "https://[::1]:443 shop"],
  ["a KUBECONFIG that does not exist", config("a"), { KUBECONFIG: "/absent" }, "https://[::1]:443 ops"],
  ["an empty KUBECONFIG", config("a"), { KUBECONFIG: "", POD_NAMESPACE: "" }, "https://a.invalid ops"],
  ["POD_NAMESPACE", "", { POD_NAMESPACE: "own" }, "https://[::1]:443 own"],
  ["a context in default", withContext({ cluster: "a", namespace: "default" }), {}, "https://a.invalid default"],
])("in a pod, follows %s", async (_name, content, env, want) => {
  await write(".kube/config", content);
  await write("account/token", "t");
  await write("account/namespace", "ops");
  const { server, namespace } = await load({}, { ...pod, ...env });
  expect(`${server} ${namespace}`).toBe(want);
});

test("in a pod, a file, context or cluster that is missing never means the pod's own cluster", async () => {
  await write("account/token", "t");
  await expect(load({ kubeconfig: join(home, "absent") }, pod)).rejects.toThrow("no kubeconfig at");
  await expect(load({ context: "b" }, pod)).rejects.toThrow("no kubeconfig at");
  await write(".kube/config", withContext({ cluster: "gone" }));
  await expect(load({ context: "b" }, pod)).rejects.toThrow('no context "b"');
  await expect(load({}, pod)).rejects.toThrow('no cluster "gone"');
});

test("a pod reaches its cluster through HTTPS_PROXY, unless NO_PROXY covers it", async () => {
  await write("account/token", "t");
  const env = { ...pod, KUBERNETES_SERVICE_HOST: "10.96.0.1", HTTPS_PROXY: "proxy.invalid:3128" };
  expect((await load({}, env)).proxy.host).toBe("proxy.invalid:3128");
  expect((await load({}, { ...env, NO_PROXY: "10.96.0.0/12" })).proxy).toBeUndefined();
});

test("merges a list of files: missing ones are passed over, and the first definition wins", async () => {
  const files = [
    join(home, "missing"),
    await write("empty", ""),
    await write("a", config("a", { token: "first" })),
    await write("b", config("b", { token: "second" })),
  ];
  const env = { KUBECONFIG: files.join(delimiter) };
  expect((await load({}, env)).server).toBe("https://a.invalid");
  const other = await load({ context: "b" }, env);
  expect([other.server, bearer(await other.credentials())]).toEqual(["https://b.invalid", "Bearer first"]);
});

test.each([
  ["no file", undefined, /^no kubeconfig at .*config: pass --kubeconfig, set KUBECONFIG, or [^\n]*$/],
  ["no context", "", /no current context in .*: pass --context/],
  ["an unknown context", { ...config("a"), "current-context": "b" }, /no context "b" in .* \(it has: a\)/],
  ["no server", { ...config("a"), clusters: [{ name: "a", cluster: {} }] }, /cluster "a" in .* needs a server/],
  ["a wrong type", config("a", { token: 7 }), /config: users\.0\.user\.token: /],
  ["broken YAML, without quoting it", "a: 1\ntoken: hunter2: b", /config: fix the YAML at line 2$/],
])("explains %s", async (_name, content, message) => {
  if (content !== undefined) await write(".kube/config", content);
  await expect(load({})).rejects.toThrow(message);
});

test.each([
  ["a kubeconfig's tokenFile", () => loadUser({ tokenFile: "account/token" })],
  ["a pod's token", () => load({}, pod)],
])("reads %s again after a minute, or when it is rejected", async (_name, connect) => {
  vi.useFakeTimers({ toFake: ["Date"] });
  await write("account/ca.crt", "ca");
  await write("account/token", "one\n");
  const { credentials } = await connect();
  const first = await credentials();
  await write("account/token", "two\n");
  expect(bearer(await credentials())).toBe("Bearer one");
  expect(bearer(await credentials(first))).toBe("Bearer two");
  await write("account/token", "three\n");
  expect(bearer(await credentials(first))).toBe("Bearer two");
  vi.setSystemTime(Date.now() + 61_000);
  expect(bearer(await credentials())).toBe("Bearer three");
});

test("tells a plugin about the cluster, runs it once for all callers, and again when its token expires", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2030-01-01T00:00:00Z") });
  const script = `
    const { spec } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
    const token = [process.env.WHO, spec.cluster.server, spec.interactive, process.pid].join();
    console.log(JSON.stringify({ status: { token, expirationTimestamp: "2030-01-01T01:00:00Z" } }))`;
  const { credentials } = await loadUser(
    plugin(script, { provideClusterInfo: true, env: [{ name: "WHO", value: "me" }] }),
  );
  const [first, second] = (await Promise.all([credentials(), credentials()])).map(bearer);
  expect(first).toMatch(/^Bearer me,https:\/\/a.invalid\/,false,\d+$/);
  vi.setSystemTime(Date.parse("2030-01-01T00:59:00Z"));
  expect([second, bearer(await credentials())]).toEqual([first, first]);
  vi.setSystemTime(Date.parse("2030-01-01T01:00:00Z"));
  expect(bearer(await credentials())).not.toBe(first);
});

test.each([
  ["a password of digits", { username: "ann", password: 1234 }, `Basic ${btoa("ann:1234")}`],
  ["a token, before a provider's", { token: "t", "auth-provider": { name: "azure", config: {} } }, "Bearer t"],
])("signs in with %s", async (_name, user, want) => {
  expect(bearer(await (await loadUser(user)).credentials())).toBe(want);
});

test.each([
  ["gcp", "gke-gcloud-auth-plugin"],
  ["azure", "kubelogin convert-kubeconfig"],
  ["openstack", "exec credential plugin"],
])("names what replaces the auth-provider %s", async (name, cure) => {
  const connection = await loadUser({ "auth-provider": { name, config: { "access-token": "g" } } });
  await expect(connection.credentials()).rejects.toThrow(cure);
});

test("takes a certificate from a plugin", async () => {
  const script = `console.log('{"status":{"clientCertificateData":"cert","clientKeyData":"key"}}')`;
  expect((await (await loadUser(plugin(script))).credentials()).tls).toMatchObject({ cert: "cert", key: "key" });
});

test.each([
  ["is missing", plugin("", { command: "./absent", installHint: "Get it." }), /absent" did not start .* Get it\.$/],
  ["fails", plugin("process.exit(3)"), /failed with exit code 3$/],
  ["prints something else", plugin("console.log('hunter2')"), /did not print an ExecCredential [a-z ,]*$/],
])("explains a plugin that %s", async (_name, user, message) => {
  await expect((await loadUser(user)).credentials()).rejects.toThrow(message);
});

/** Signing in at each kind of provider, with the values that docs/server.md gives for it, behind Debian's nginx. */
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { afterAll, beforeAll, expect } from "vitest";
import { parse } from "yaml";
import { loadConnection } from "../../src/kube/auth/connection.js";
import { Client } from "../../src/kube/client/client.js";
import { Sessions } from "../../src/server/auth/sessions.js";
import { curlWith } from "../support/curl.js";
import { renderChart } from "../support/helm.js";
import { startIdentityProvider } from "../support/identity-provider.js";
import { errand, kubeconfig, repositoryRoot, shell, until } from "../support/index.js";
import { freePort } from "../support/metrics.js";
import { certificate, httpProxy } from "../support/network.js";
import { startNginx } from "../support/nginx.js";
import { guidOf, PROVIDERS, TENANT } from "../support/providers.js";
import { useServedOperator } from "../support/served.js";
import { grant } from "../support/server.js";

const { test, operator, serve } = useServedOperator();
const folder = await mkdtemp(`${tmpdir()}/errand-sign-in-`);
const cleanups = [() => rm(folder, { recursive: true })];
afterAll(() => Promise.all(cleanups.map((cleanup) => cleanup())));

const manual = await readFile(`${repositoryRoot}docs/server.md`, "utf8");
const recipeFor = (name) =>
  parse(new RegExp(`^\\| ${name}.*?\`(\\{.*\\})\``, "m").exec(manual)[1].replace("TENANT", TENANT));

/** A provider, replicas of the server with no archive and with the arguments that the chart makes, and nginx. */
async function startSite(name, { values = recipeFor(name), replicas = 1, tls, env } = {}) {
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const provider = await startIdentityProvider(url, tls, PROVIDERS[name]);
  cleanups.push(provider.close);
  const oidc = { issuer: provider.issuer, clientId: PROVIDERS[name].clientId, secret: "oidc", ...values };
  const objects = await renderChart({ server: { enabled: true, url, oidc } });
  const { spec } = objects.find(({ kind, metadata }) => kind === "Deployment" && metadata.name === "errand-server");
  const args = spec.template.spec.containers[0].args.filter((arg) => /^--(url|oidc)/.test(arg));
  const start = () => serve(args, { ...provider.env, ERRAND_ARCHIVE_URL: "", ...env });
  const servers = await Promise.all(Array.from({ length: replicas }, start));
  const nginx = await startNginx(port, { "/": servers.map((server) => server.url) });
  cleanups.push(nginx.stop);

  async function newBrowser(...more) {
    const jar = `${folder}/${crypto.randomUUID()}`;
    const curl = await curlWith("--cacert", nginx.ca, "-L", "-b", jar, "-c", jar, ...more);
    /** Gives the address of the provider's form. */
    const begin = async (page = "/") => (await curl(`${url}/auth/login?next=${page}`)).url;
    const finish = (form, login) => curl(form, "--data-urlencode", `name=${login}`);
    const cookie = async () => /__Host-errand-session\s+\S+/.exec(await readFile(jar, "utf8"))?.[0].replace(/\s+/, "=");
    const signIn = async (login) => finish(await begin(), login);
    const signOut = () => curl("-X", "POST", "-H", `origin: ${url}`, `${url}/auth/logout`);
    return { curl, begin, finish, signIn, signOut, cookie };
  }
  return { url, servers, newBrowser, log: () => servers.map((server) => server.output()).join("") };
}

const sites = {};
beforeAll(async () => {
  const start = async (name) => (sites[name] = await startSite(name, { replicas: name === "Dex" ? 2 : 1 }));
  await Promise.all(Object.keys(PROVIDERS).map(start));
});

const group = (name) => ({ kind: "Group", name: `oidc:${name}` });

test.concurrent.for([
  ["Dex", "ada", group("ada")],
  ["Okta", "ada", group("ada")],
  ["Google", "ada", { kind: "User", name: "ada@example.com" }],
  ["GitLab", "ada/1000", group("team-999")],
  ["Entra", "ada", { kind: "User", name: `oidc:${guidOf("ada")}` }],
  ["Entra", "ada/200", group(guidOf("team-199"))],
])("at %s, %s signs in and has the rights of %j", async ([name, login, subject], { ns }) => {
  await ns.apply(errand("refund", { template: shell("true") }));
  await grant(ns, "support", subject, ["start"]);
  const { url, newBrowser, log } = sites[name];
  const { curl, signIn } = await newBrowser();
  expect(await signIn(login), log()).toMatchObject({ status: 200, url: `${url}/`, httpVersion: "2" });
  const runs = `${url}/api/v1/namespaces/${ns.name}/errands/refund/runs`;
  expect(await curl("-X", "POST", "-H", `origin: ${url}`, runs)).toMatchObject({ status: 201 });
});

test.concurrent.for([
  ["Dex", "bob/0", 200, "sent no claim groups"],
  ["Entra", "bob/201", 200, "too many groups (overage)"],
  ["Google", "bob@gmail.com", 403, "your claim hd"],
  ["Google", "bob@example.org", 403, "your claim hd"],
])("at %s, %s gets %i, and the page and the log say: %s", async ([name, login, status, why]) => {
  const { url, newBrowser, log } = sites[name];
  const { signIn, cookie } = await newBrowser();
  const page = await signIn(login);
  expect(page).toMatchObject({ status, text: expect.stringContaining(why) });
  expect(page.text).toContain(`<a href="${url}/">`);
  expect(Boolean(await cookie())).toBe(status === 200);
  await until(() => log().includes(why));
});

test.concurrent("a provider's refusal is logged in its own words", async () => {
  const { newBrowser, log } = await startSite("Okta", { values: { clientAuth: "client_secret_post" } });
  expect((await (await newBrowser()).signIn("ada")).status).toBe(400);
  await until(() => log().includes("invalid_client: No such client here."));
});

test.concurrent("at Entra, where people can change their address, it is no user name", async () => {
  const { signIn } = await (await startSite("Entra", { values: { usernameClaim: "email" } })).newBrowser();
  expect(await signIn("ada")).toMatchObject({ status: 403, text: expect.stringContaining("assumeEmailVerified") });
});

test.concurrent("an issuer behind HTTPS_PROXY is reached, also by Basic, and groups can be filtered", async () => {
  const ca = await certificate("provider");
  const { cert, key } = await certificate("id.invalid", ca, ["id.invalid"]);
  await writeFile(`${folder}/provider.pem`, ca.cert);
  const proxy = await httpProxy((cleanup) => cleanups.push(cleanup));
  const { url, newBrowser, log } = await startSite("GitLab", {
    values: { ...recipeFor("GitLab"), clientAuth: "client_secret_basic", groupsFilter: "cy|team-1" },
    tls: { host: "127.0.0.1", name: "id.invalid", pem: cert + key },
    env: { HTTPS_PROXY: `http://127.0.0.1:${proxy.port}`, NO_PROXY: "", NODE_EXTRA_CA_CERTS: `${folder}/provider.pem` },
  });
  const { signIn } = await newBrowser("--insecure", "--connect-to", "id.invalid::127.0.0.1:");
  expect(await signIn("cy/20"), log()).toMatchObject({ status: 200, url: `${url}/` });
  const lease = (await (await operator.system()).list("Lease")).find(
    ({ spec }) => spec.holderIdentity === "cy@example.com",
  );
  const { identity } = JSON.parse(lease.metadata.annotations["errand.dev/session"]);
  expect(identity.groups).toEqual(["oidc:cy", "oidc:team-1", "system:authenticated"]);
});

test.concurrent("two tabs both sign in, after many that were abandoned, and leave one session", async () => {
  const { url, newBrowser } = sites.Dex;
  const { curl, begin, finish } = await newBrowser();
  await curl.start("--no-location", `${url}/auth/login?next=/[1-40]`).exited;
  const [first, second] = [await begin("/first"), await begin("/second")];
  expect(await finish(first, "dee")).toMatchObject({ status: 200, url: `${url}/first` });
  expect(await finish(second, "dee")).toMatchObject({ status: 200, url: `${url}/second` });
  const leases = await (await operator.system()).list("Lease");
  expect(leases.filter(({ spec }) => spec.holderIdentity === "dee@example.com")).toHaveLength(1);
});

test.concurrent("signing out ends that session and its streams on every replica, and no other", async ({ ns }) => {
  await ns.apply(errand("job", { template: shell(`echo begun; ${(await ns.hold()).script}`) }));
  await grant(ns, "eve", group("eve"), ["get", "logs"]);
  const run = `/api/v1/namespaces/${ns.name}/runs/${await ns.start("job", { requestedBy: "admin" })}`;
  const { servers, newBrowser } = sites.Dex;
  const [leaving, staying, curl] = [await newBrowser(), await newBrowser(), await curlWith()];
  for (const browser of [leaving, staying]) await browser.signIn("eve");
  const cookie = await leaving.cookie();
  const statuses = (held) => Promise.all(servers.map(async ({ url }) => (await curl("-b", held, url + run)).status));
  const streams = servers.map(({ url }) => curl.start("-b", cookie, `${url}${run}/logs?follow=true`));
  await ns.until(() => streams.every((stream) => stream.output().includes("begun")));

  expect((await leaving.signOut()).status).toBe(204);
  expect(await statuses(cookie)).toEqual([401, 401]);
  expect(await statuses(await staying.cookie())).toEqual([200, 200]);
  for (const { exited } of streams) expect((await exited).stdout).toContain("[errand] Stopped before the end");
});

test.concurrent("a session whose Lease is edited has ended", async () => {
  const { url, newBrowser } = sites.Dex;
  const [{ curl, signIn }, system] = [await newBrowser(), await operator.system()];
  await signIn("fay");
  const { metadata } = (await system.list("Lease")).find(({ spec }) => spec.holderIdentity === "fay@example.com");
  const record = metadata.annotations["errand.dev/session"].replace("oidc:fay", "oidc:admins");
  await system.patch("Lease", metadata.name, { metadata: { annotations: { "errand.dev/session": record } } });
  expect((await curl(`${url}/api/v1/errands`)).status).toBe(401);
});

test.concurrent("a person keeps their 20 latest sessions, and expired ones are deleted", async ({ ns }) => {
  const client = new Client(await loadConnection({ kubeconfig }));
  cleanups.push(() => client.close());
  const sessions = new Sessions(client, ns.name);
  const names = [];
  for (let n = 1; n <= 21; n++) names.push(await sessions.begin({ username: "ada" }, Date.now() + n * 3_600_000));
  await sessions.begin({ username: "bob" }, Date.now() + 1000);
  await ns.until(
    () => sessions.deleteExpired().then(() => ns.list("Lease")),
    (left) => expect(left.map(({ metadata }) => metadata.name).sort()).toEqual(names.slice(1).sort()),
  );
});

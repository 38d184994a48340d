/** Each case runs the real kubectl and our client against the same local servers. */
import { lstat, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { loadConnection } from "../../../src/kube/auth/connection.js";
import { Client } from "../../../src/kube/client/client.js";
import { outputOf } from "../../support/index.js";
import { certificate, httpProxy, listenUntil, socksProxy } from "../../support/network.js";
import { kubectlProgram } from "../../support/tools.js";

const home = await mkdtemp(join(tmpdir(), "errand-as-kubectl-"));
afterAll(() => rm(home, { recursive: true }));

const root = await certificate("root");
const intermediate = await certificate("intermediate", root);
const leaf = await certificate("leaf", intermediate, ["api.invalid", "idp.invalid", "127.0.0.1", "127.0.0.2", "::1"]);
const stranger = await certificate("stranger");
const person = await certificate("person", root, ["person.invalid"]);
const serving = { cert: leaf.cert + intermediate.cert, key: leaf.key };
const trust = ({ cert }) => ({ "certificate-authority-data": btoa(cert) });

const unset = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]);
const clients = {
  async kubectl(env) {
    const all = { ...Object.fromEntries(unset.map((name) => [name, ""])), HOME: home, ...env };
    return JSON.parse(await outputOf(await kubectlProgram(), ["get", "--raw", "/echo"], { env: all }));
  },
  async errand(env) {
    const client = new Client(await loadConnection({}, { env, home, serviceAccount: home }));
    return client.request({ method: "GET", path: "/echo" }).finally(() => client.close());
  },
};

/** Answers with who the request says that it is. */
function echo({ headers, socket }, response) {
  const said = Object.entries(headers).filter(([name]) => /authorization|^impersonate/.test(name));
  const body = { ...Object.fromEntries(said), certificate: socket.getPeerCertificate?.().subject?.CN };
  response.setHeader("content-type", "application/json").end(JSON.stringify(body));
}

const secureServer = () => https.createServer({ ...serving, requestCert: true, rejectUnauthorized: false }, echo);

async function write(content) {
  const file = join(await mkdtemp(join(home, "files-")), "file");
  await writeFile(file, typeof content === "string" ? content : stringify(content), { mode: 0o600 });
  return file;
}

const config = (cluster, user = { token: "t" }) => ({
  "current-context": "c",
  contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
  clusters: [{ name: "c", cluster }],
  users: user ? [{ name: "u", user }] : [],
});

const jwt = (exp) => `e30.${Buffer.from(JSON.stringify({ exp })).toString("base64url")}.c2ln`;
const [expired, fresh] = [jwt(1), jwt(4_000_000_000)];
const bearer = { authorization: "Bearer t" };
const tokenFile = await write("from-file\n");
const exec = {
  apiVersion: "client.authentication.k8s.io/v1",
  command: "echo",
  args: ['{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"plugin"}}'],
  interactiveMode: "Never",
};

describe.concurrent.each(Object.entries(clients))("%s", (name, ask) => {
  const askWith = async (content, env = {}) => ask({ KUBECONFIG: await write(content), ...env });

  test.for([
    ["a root", trust(root), bearer],
    ["an intermediate", trust(intermediate), bearer],
    ["the server's own certificate", trust(leaf), bearer],
    ["a bundle", trust({ cert: `# Ours\n${stranger.cert}${intermediate.cert}`.replaceAll("\n", "\r\n") }), bearer],
    ["another CA", trust(stranger), /certificate/],
    ["a tls-server-name", { ...trust(intermediate), "tls-server-name": "api.invalid" }, bearer],
    ["a wrong tls-server-name", { ...trust(leaf), "tls-server-name": "other.invalid" }, /other\.invalid/],
    ["insecure-skip-tls-verify", { "insecure-skip-tls-verify": true }, bearer],
    ["a CA that is not to be checked", { ...trust(root), "insecure-skip-tls-verify": true }, /insecure/],
  ])("given %s", async ([, cluster, want], { onTestFinished }) => {
    const server = `https://127.0.0.1:${await listenUntil(onTestFinished, secureServer())}`;
    const answer = askWith(config({ server, ...cluster }));
    await (want instanceof RegExp ? expect(answer).rejects.toThrow(want) : expect(answer).resolves.toEqual(want));
  });

  test.for([
    ["tokenFile before token", { token: "t", tokenFile }, { authorization: "Bearer from-file" }],
    ["token if tokenFile is missing", { token: "t", tokenFile: "absent" }, bearer],
    ["a plugin", { exec }, { authorization: "Bearer plugin" }],
    ["token before a plugin", { token: "t", exec }, bearer],
    ["a password before a plugin", { username: "a", password: "b", exec }, { authorization: "Basic YTpi" }],
    [
      "a certificate before a plugin",
      { "client-certificate-data": btoa(person.cert), "client-key-data": btoa(person.key), exec },
      { certificate: "person" },
    ],
    [
      "as-user-extra",
      { token: "t", as: "a", "as-user-extra": { "a.test/scope": ["x", "z"] } },
      { ...bearer, "impersonate-user": "a", "impersonate-extra-a.test%2fscope": "x, z" },
    ],
  ])("uses %s", async ([, user, want], { onTestFinished }) => {
    const server = `https://127.0.0.1:${await listenUntil(onTestFinished, secureServer())}`;
    expect(await askWith(config({ server, ...trust(root) }, user))).toEqual(want);
  });

  test.for([
    ["HTTPS_PROXY", "http://", "api.invalid", "CONNECT api.invalid:PORT"],
    ["https_proxy", "", "api.invalid", "CONNECT api.invalid:PORT"],
    ["HTTPS_PROXY", "http://a%40b:c%3Ad@", "api.invalid", "CONNECT api.invalid:PORT a@b:c:d"],
    ["HTTPS_PROXY", "socks5://", "api.invalid", "SOCKS api.invalid:PORT"],
    ["HTTPS_PROXY", "http://", "127.0.0.1", undefined],
    ["proxy-url", "http://", "[::1]", "CONNECT [::1]:PORT"],
    ["proxy-url", "https://", "127.0.0.2", "CONNECT 127.0.0.2:PORT"],
    ["proxy-url", "socks5://a:b%2Fc@", "api.invalid", "SOCKS api.invalid:PORT a:b/c"],
    ["proxy-url", "socks5://", "127.0.0.2", "SOCKS 127.0.0.2:PORT"],
  ])("with %s=%s… reaches %s", async ([setting, prefix, host, want], { onTestFinished }) => {
    const port = await listenUntil(onTestFinished, secureServer());
    const tls = prefix === "https://" ? serving : undefined;
    const proxy = await (prefix.startsWith("socks") ? socksProxy(onTestFinished) : httpProxy(onTestFinished, { tls }));
    const given = { [setting]: `${prefix}127.0.0.1:${proxy.port}` };
    const cluster = { server: `https://${host}:${port}`, ...trust(intermediate) };
    const answer =
      setting === "proxy-url"
        ? askWith(config({ ...cluster, ...given }), { HTTPS_PROXY: "http://127.0.0.1:0", NO_PROXY: "*" })
        : askWith(config(cluster), given);
    expect(await answer).toEqual(bearer);
    expect([...new Set(proxy.asked)]).toEqual(want ? [want.replace("PORT", String(port))] : []);
  });

  test("checks the server's name behind a proxy, and reports a proxy's refusal", async ({ onTestFinished }) => {
    const port = await listenUntil(onTestFinished, secureServer());
    const through = async (proxy, host) =>
      askWith(config({ server: `https://${host}:${port}`, ...trust(root), "proxy-url": proxy }));
    const socks = `socks5://127.0.0.1:${(await socksProxy(onTestFinished)).port}`;
    await expect(through(socks, "127.0.0.3")).rejects.toThrow(/(not|IP:) 127\.0\.0\.3/);
    const refusing = `127.0.0.1:${(await httpProxy(onTestFinished, { refusal: 407 })).port}`;
    const { message } = await through(`http://a:hunter2@${refusing}`, "api.invalid").catch((error) => error);
    expect(message).toContain(name === "errand" ? `through the proxy ${refusing}: HTTP 407` : "Unable to connect");
    expect(message).not.toContain("hunter2");
  });

  test("hands plain HTTP to HTTP_PROXY untunnelled, and without the token", async ({ onTestFinished }) => {
    const server = `http://api.invalid:${await listenUntil(onTestFinished, http.createServer(echo))}`;
    const proxy = await httpProxy(onTestFinished);
    const answer = await askWith(config({ server }), { http_proxy: `a:b@127.0.0.1:${proxy.port}` });
    expect([answer.authorization, proxy.asked.at(-1)]).toEqual([undefined, `GET ${server}/echo a:b`]);
  });

  /** An issuer behind the proxy, whose refresh token works once. */
  async function oidc(onTestFinished, { secretIn = "header", answer = { id_token: fresh, refresh_token: "r2" } }) {
    let spent = false;
    const issuer = https.createServer(serving, async (request, response) => {
      const reply = (status, body) =>
        response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
      if (request.url === "/realm/.well-known/openid-configuration") {
        return reply(200, { token_endpoint: `https://${request.headers.host}/token` });
      }
      const form = new URLSearchParams(await text(request));
      const isKnown =
        secretIn === "header"
          ? request.headers.authorization === `Basic ${btoa("id:s%2B")}`
          : form.get("client_secret") === "s+";
      if (!isKnown) return reply(401, { error: "invalid_client" });
      if (spent || form.get("refresh_token") !== "r1") return reply(400, { error: "invalid_grant" });
      spent = true;
      return reply(200, { access_token: "a", token_type: "Bearer", ...answer });
    });
    const settings = {
      "idp-issuer-url": `https://idp.invalid:${await listenUntil(onTestFinished, issuer)}/realm/`,
      "idp-certificate-authority-data": btoa(intermediate.cert),
      "client-id": "id",
      "client-secret": "s+",
      "id-token": expired,
      "refresh-token": "r1",
    };
    const cluster = {
      server: `https://127.0.0.1:${await listenUntil(onTestFinished, secureServer())}`,
      ...trust(root),
    };
    return { settings, cluster, env: { HTTPS_PROXY: `127.0.0.1:${(await httpProxy(onTestFinished)).port}` } };
  }
  const oidcUser = (settings) => ({ "auth-provider": { name: "oidc", config: settings } });
  const savedIn = async (file) => parse(await readFile(file, "utf8")).users[0].user["auth-provider"].config;

  test.for([
    ["and its refresh token", {}, {}, "r2"],
    ["with the client's secret in the form", { secretIn: "form" }, {}, "r2"],
    ["and keeps a refresh token that is not replaced", { answer: { id_token: fresh } }, {}, "r1"],
    ["that is missing", {}, { "id-token": undefined }, "r2"],
  ])("renews an oidc token %s", async ([, behaviour, changes, refreshToken], { onTestFinished }) => {
    const { settings, cluster, env } = await oidc(onTestFinished, behaviour);
    const first = await write(config(cluster, null));
    const second = await write({ users: [{ name: "u", user: oidcUser({ ...settings, ...changes }) }] });
    await symlink(second, `${second}.link`);
    const KUBECONFIG = [first, `${second}.link`].join(delimiter);
    for (const client of [ask, ...Object.values(clients)]) {
      expect(await client({ ...env, KUBECONFIG })).toEqual({ authorization: `Bearer ${fresh}` });
    }
    expect(await savedIn(second)).toEqual({ ...settings, "id-token": fresh, "refresh-token": refreshToken });
    expect([(await lstat(second)).mode & 0o777, (await lstat(`${second}.link`)).isSymbolicLink()]).toEqual([
      0o600,
      true,
    ]);
  });

  test.for([
    ["JSON", (content) => JSON.stringify(content, null, 2)],
    ["YAML with aliases", ({ users, ...rest }) => stringify({ ...rest, preferences: { a: users[0].user }, users })],
  ])("saves a renewed oidc token in %s", async ([, format], { onTestFinished }) => {
    const { settings, cluster, env } = await oidc(onTestFinished, {});
    const KUBECONFIG = await write(format(config(cluster, oidcUser({ ...settings, "id-token": undefined }))));
    for (const client of [ask, clients.kubectl]) {
      expect(await client({ ...env, KUBECONFIG })).toEqual({ authorization: `Bearer ${fresh}` });
    }
  });

  test.for([
    ["is refused", { secretIn: "form" }, { "refresh-token": "revoked" }, /invalid_grant/],
    ["is refused by an issuer that wants a header", {}, { "refresh-token": "revoked" }, /invalid_(grant|client)/],
    ["has no refresh token", {}, { "refresh-token": undefined }, /refresh-token/],
    ["brings no ID token", { answer: {} }, {}, /id_token/],
  ])("explains an oidc renewal that %s", async ([, behaviour, changes, message], { onTestFinished }) => {
    const { settings, cluster, env } = await oidc(onTestFinished, behaviour);
    await expect(askWith(config(cluster, oidcUser({ ...settings, ...changes })), env)).rejects.toThrow(message);
  });
});

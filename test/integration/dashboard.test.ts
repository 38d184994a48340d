import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect } from "vitest";
import {
  dashboardUrl,
  envFrom,
  errand,
  type Namespace,
  secret,
  shell,
  startErrand,
  useOperator,
} from "../support/index.js";
import type { Running } from "../support/process.js";

const { test, operator } = useOperator();

let ns: Namespace;
let ui: Running;
let url: URL;
let token: string;
beforeAll(async () => {
  ns = await operator.namespace();
  ui = ns.startCli("ui", "--port", "0");
  url = await dashboardUrl(ui);
  token = url.hash.replace("#token=", "");
});
afterAll(async () => {
  ui.child.kill("SIGINT");
  expect((await ui.exited).code).toBe(0);
  await ns.clear();
});

/** With `node:http`, since `fetch` will not set Host. */
async function open(path, { body, headers, to = url } = {}) {
  const authorization = `Bearer ${to.hash.replace("#token=", "")}`;
  const sent = request(new URL(path, to), { method: body ? "POST" : "GET", headers: { authorization, ...headers } });
  const [response] = await once(sent.end(typeof body === "object" ? JSON.stringify(body) : body), "response");
  return response;
}

async function call(path, options) {
  const response = await open(path, options);
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

const messagesIn = (stream) => [...stream.matchAll(/^data: (.*)\n/gm)].map(([, json]) => JSON.parse(json));
const pathOf = (section, name) => `/api/${section}/errand/${ns.name}/${name}`;
const startOf = (name) => `/api/v1/namespaces/${ns.name}/errands/${name}/runs`;
const eventsOf = (name) => `/api/v1/namespaces/${ns.name}/runs/${name}/events?logs=ifAllowed`;

async function overview() {
  const response = await open("/api/overview");
  let heard = "";
  response.setEncoding("utf8").on("data", (chunk) => {
    heard += chunk;
  });
  return { messages: () => messagesIn(heard), close: () => response.destroy() };
}

describe.concurrent("the dashboard's server", () => {
  test("acts only with the token, from its own page, at a loopback name", async () => {
    await ns.apply(errand("guarded", { template: shell("true") }));
    const strangers = [
      [401, { authorization: "" }],
      [401, { authorization: `Bearer ${token.slice(1)}` }],
      [401, { authorization: "", cookie: `token=${token}` }],
      [403, { host: `example.test:${url.port}` }],
      [403, { host: `127.0.0.1.example.test:${url.port}` }],
      [403, { origin: "http://example.test" }],
      [403, { origin: "http://127.0.0.1:1" }],
      [403, { origin: "null" }],
    ];
    for (const [status, headers] of strangers) {
      const write = await call(startOf("guarded"), { body: {}, headers });
      const read = await call("/api/runs", { headers });
      expect([write.status, read.status], JSON.stringify(headers)).toEqual([status, status]);
    }
    expect(await ns.runsOf("guarded")).toEqual([]);
    const tunnel = { host: "localhost:9000", origin: "http://localhost:9000" };
    expect((await call("/api/runs", { headers: tunnel })).status).toBe(200);
  });

  test("serves a page that holds no token and may load nothing from elsewhere", async () => {
    const page = await call("/runs/errand/a/b", { headers: { authorization: "" } });
    expect(page.text).toContain('src="/app.js"');
    expect(page.text).not.toContain(token);
    expect(page.headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
    expect(page.headers["content-security-policy"]).not.toMatch(/unsafe|\*|https?:/);
    expect((await call("/", { headers: { host: "example.test" } })).status).toBe(403);
  });

  test("names Secrets and their keys, and never gives a value", async () => {
    const value = "hunter2-hunter2";
    const template = shell(
      'echo working; printf %s "$PASSWORD" >"$ERRAND_OUTPUT/made/copy"',
      envFrom("Secret", "given"),
    );
    await ns.apply(secret("given", { PASSWORD: value }), errand("copy", { template, outputs: [{ secret: "made" }] }));
    const live = await overview();
    const { name } = JSON.parse((await call(startOf("copy"), { body: {} })).text);
    const followed = await call(eventsOf(name));
    const messages = messagesIn(followed.text);
    expect(messages.findLast(({ run }) => run).run.outputs).toEqual([{ kind: "Secret", name: "made", keys: ["copy"] }]);
    expect(messages.flatMap(({ line }) => line?.text ?? [])).toEqual(["working"]);
    expect(messages.at(-1)).toEqual({ type: "end", deleted: false, coverage: { logs: 1, gone: 0, tails: 0 } });
    expect(await ns.data("Secret", "made")).toEqual({ copy: value });

    const reads = await Promise.all([pathOf("errands", "copy"), "/api/graph", "/api/runs"].map((path) => call(path)));
    const everything = JSON.stringify([followed, reads, live.messages(), ui.output()]);
    live.close();
    expect(everything).toContain(`Secret/${ns.name}/given`);
    for (const form of [value, btoa(value)]) expect(everything).not.toContain(form);
  });

  test("sends all errands once, and then only what changes", async () => {
    await ns.apply(errand("early", { template: shell("true") }));
    await ns.untilCondition("early", "Ready");
    // The server's watch is in order: once it shows a later errand, it has shown all that happened to the first.
    const scout = await overview();
    await ns.apply(errand("marker", { template: shell("true") }));
    await ns.until(scout.messages, (all) => all.some(({ changed }) => changed.some(({ name }) => name === "marker")));
    scout.close();

    const live = await overview();
    await ns.apply(errand("late", { template: shell("true") }));
    const changed = () => live.messages().flatMap((message) => message.changed);
    await call(`${pathOf("errands", "late")}/suspend`, { body: { suspended: true } });
    await ns.until(changed, (all) => all.some(({ name, suspended }) => name === "late" && suspended));
    await ns.delete("Errand", "late");
    await ns.until(live.messages, (all) => all.some(({ removed }) => removed.some(({ name }) => name === "late")));
    live.close();
    expect(live.messages()[0].scope.namespace).toBe(ns.name);
    expect(changed().filter(({ name }) => name === "early")).toHaveLength(1);
  });

  test("refuses bad requests in words, and starts nothing", async () => {
    await ns.apply(errand("typed", { template: shell("true"), parameters: [{ name: "N", type: "integer" }] }));
    const start = startOf("typed");
    for (const [path, body, status, words] of [
      [start, { parameters: { N: "many" } }, 400, "parameter N must be a whole number"],
      [start, { parameters: { N: 1 } }, 400, "parameters.N"],
      [start, { startAfter: "soon" }, 400, "startAfter"],
      [start, "{", 400, "the JSON body"],
      [startOf("typde"), {}, 404, "Did you mean"],
      ["/api/v1/namespaces/default/errands/typed/runs", {}, 404, "shows only namespace"],
      ["/api/v1/namespaces/a%2Fb/runs/c/events", undefined, 400, "no valid namespace"],
    ]) {
      expect(await call(path, { body })).toMatchObject({ status, text: expect.stringContaining(words) });
    }
    expect(await ns.runsOf("typed")).toEqual([]);
  });

  test("has no more rights than its user", async () => {
    await ns.apply(errand("watched", { template: shell("true") }));
    const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name: "viewer" } };
    await ns.apply(
      { ...rbac, apiVersion: "v1", kind: "ServiceAccount" },
      {
        ...rbac,
        kind: "Role",
        rules: [{ apiGroups: ["errand.dev"], resources: ["*"], verbs: ["get", "list", "watch"] }],
      },
      {
        ...rbac,
        kind: "RoleBinding",
        roleRef: { kind: "Role", name: "viewer" },
        subjects: [{ kind: "ServiceAccount", name: "viewer" }],
      },
    );
    const run = await ns.start("watched");
    const viewer = startErrand(["ui", "--port", "0", "-n", ns.name, "--kubeconfig", await ns.kubeconfigOf("viewer")]);
    const to = await dashboardUrl(viewer);
    const followed = messagesIn((await call(eventsOf(run), { to })).text);
    const refused = await call(startOf("watched"), { to, body: {} });
    viewer.child.kill();
    expect(to.hash).not.toBe(url.hash);
    expect(followed).toContainEqual({ type: "warning", message: expect.stringContaining('resource "pods"') });
    expect(followed.findLast(({ run }) => run).run.phase).toBe("Succeeded");
    expect(refused.text).toContain("Ask an administrator");
  });

  test("says so when its port is taken", async () => {
    const cure = expect.stringContaining("Choose another with --port");
    expect(await ns.cli("ui", "--port", url.port)).toMatchObject({ code: 2, stderr: cure });
  });
});

/** The server lets no one in where they do not belong. The cases are made of its own route table. */
import { beforeAll, describe, expect, test } from "vitest";
import { api } from "../../src/server/api.js";
import { webhooks } from "../../src/server/webhooks/route.js";
import { configMap, envFrom, errand, type Namespace, shell, until } from "../support/index.js";
import { useServedOperator } from "../support/served.js";
import { grant, type Server, tokenOf, tokenWith } from "../support/server.js";
import { settingsFile } from "../support/settings-file.js";

const { operator, serve } = useServedOperator();
const ROUTES = [
  ...new Set(api({}).routes.flatMap(({ method, path }) => (method === "ALL" ? [] : `${method} /api${path}`))),
];
const HOOKS = webhooks({}).routes.map(({ method, path }) => `${method} /hooks${path}`);
const SECRETS = { insider: "the secret of the insider", outsider: "the secret of the outsider" };
const senders = settingsFile(
  Object.fromEntries(Object.entries(SECRETS).map(([name, secret]) => [name, { type: "bearer", secret }])),
);
/** It is in the name of everything that outsiders must not learn of, and in its messages, parameters and logs. */
const HIDDEN = "payroll";
const ALL_VERBS = ["get", "start", "cancel", "approve", "override", "logs"];
const SLOT = new Date().setUTCHours(48, 0, 0, 0);
const account = (name) => ({ kind: "ServiceAccount", name });

let server: Server;
let ns: Namespace;
let runs: Record<string, string>;
let tokens: Record<string, string>;

const payroll = (script) =>
  errand(HIDDEN, {
    parameters: [{ name: "WHO", default: "nobody" }],
    triggers: { schedule: { cron: [`0 0 ${new Date(SLOT).getUTCDate()} * *`] } },
    concurrency: { policy: "Allow" },
    webhook: { match: { "/never": true } },
    template: shell(`echo ${HIDDEN} log; ${script}`, envFrom("ConfigMap", `${HIDDEN}-settings`)),
  });

async function archivedAndDeleted(namespace, token) {
  const { name } = (await namespace.untilFinished(await start(namespace, token))).metadata;
  await until(async () => (await server.ask(token, "GET /api/v1/history")).text.includes(name));
  await namespace.delete("ErrandRun", name);
  await namespace.untilGone("ErrandRun", name);
  return name;
}

async function start(namespace, token) {
  const call = `POST /api/v1/namespaces/${namespace.name}/errands/${HIDDEN}/runs`;
  const { status, body } = await server.ask(token, call, { parameters: { WHO: `${HIDDEN} clerk` } });
  expect(status, body.error).toBe(201);
  return body.name;
}

beforeAll(async () => {
  server = await serve(["--senders", senders.path]);
  ns = await operator.namespace();
  await grant(ns, "insider", { kind: "User", name: "errand:sender:insider" }, ALL_VERBS);
  await ns.apply(configMap(`${HIDDEN}-settings`, {}), payroll("true"));
  await ns.apply(errand("public", { triggers: { suspend: true }, template: shell("true") }));
  tokens = {
    owner: await tokenWith(ns, "owner", ALL_VERBS),
    "another namespace's owner": await tokenWith(await operator.namespace(), "owner", ALL_VERBS),
    "the owner of another errand": await tokenWith(ns, "neighbour", ALL_VERBS, "public"),
    "someone without a role": await tokenWith(ns, "nobody", []),
    reader: await tokenWith(ns, "reader", ["get"], HIDDEN),
  };
  const archived = await archivedAndDeleted(ns, tokens.owner);
  await ns.apply(payroll((await ns.hold()).script));
  runs = { archived, live: await start(ns, tokens.owner), absent: `${HIDDEN}-absent` };
  await ns.untilPhase(runs.live, "Running");
  return () => ns.clear();
});

/** Reads a stream only up to its first event. */
async function call(route, token, { run = runs.live, namespace = ns.name, name = HIDDEN, sender = "insider" } = {}) {
  const [method, pattern] = route.split(" ");
  const values = {
    dialect: "errand",
    sender,
    namespace,
    name: pattern.includes("/runs/") ? run : name,
    id: "any",
    policy: "any",
    set: "any",
  };
  const week = pattern.endsWith("/calendar") ? `?from=${SLOT}&to=${SLOT + 1000}&hour=${SLOT}` : "";
  const path = pattern.replace(/:(\w+)/g, (_, key) => values[key] ?? expect.unreachable(`no value for :${key}`));
  const headers = token === undefined ? {} : { authorization: `Bearer ${token}` };
  const body = method === "GET" ? undefined : JSON.stringify(pattern.endsWith("/approve") ? { digest: "any" } : {});
  const response = await fetch(server.url + path + week, { method, headers, body });
  if (response.headers.get("content-type") !== "text/event-stream") {
    return { status: response.status, text: await response.text() };
  }
  const reader = response.body.getReader();
  const text = Buffer.from((await reader.read()).value).toString();
  await reader.cancel();
  return { status: response.status, text };
}

/** All that a stream has said so far, and whether it has ended. */
async function listen(token, path) {
  const response = await fetch(server.url + path, { headers: { authorization: `Bearer ${token}` } });
  const heard = { text: "", ended: false };
  const read = async () => {
    for await (const piece of response.body) heard.text += Buffer.from(piece);
  };
  read()
    .catch(() => {})
    .then(() => Object.assign(heard, { ended: true }));
  return heard;
}

describe.each(ROUTES)("%s", (route) => {
  const namesOne = route.includes(":name");

  test("needs a token that is valid, and meant for this server", async () => {
    const others = [await tokenOf(ns, "owner", []), await tokenOf(ns, "owner", ["vault"])];
    for (const token of [undefined, "", "nonsense", `${tokens.owner}x`, SECRETS.insider, ...others]) {
      expect((await call(route, token)).status).toBe(401);
    }
  });

  test.each(["another namespace's owner", "the owner of another errand", "someone without a role"])(
    "tells %s nothing, not even what exists",
    async (who) => {
      const absent = await call(route, tokens[who], { run: runs.absent, name: runs.absent });
      for (const run of [runs.live, runs.archived]) {
        const { status, text } = await call(route, tokens[who], { run });
        if (!namesOne) expect(text).not.toContain(HIDDEN);
        else {
          expect([403, 404]).toContain(status);
          const asked = route.includes("/runs/") ? run : HIDDEN;
          expect({ status, text: text.replaceAll(asked, runs.absent) }).toEqual(absent);
        }
      }
    },
  );

  test.runIf(namesOne && route.startsWith("POST"))("is refused to someone who may only get", async () => {
    expect((await call(route, tokens.reader)).status).toBe(403);
  });

  test.runIf(route.startsWith("GET") && !/openapi|offers|approval|resuming|policies|sets/.test(route))(
    "does show it to its owner",
    async () => {
      await until(async () => (await call(route, tokens.owner)).text.includes(HIDDEN));
    },
  );
});

describe.each(HOOKS)("%s", (route) => {
  test("lets in a sender that has the right, and gives all others one answer", async () => {
    expect((await call(route, SECRETS.insider)).status).toBe(200);
    const answers = await Promise.all([
      ...[undefined, "", tokens.owner, SECRETS.outsider, `${SECRETS.insider}x`].map((token) => call(route, token)),
      call(route, SECRETS.outsider, { sender: "outsider" }),
      call(route, SECRETS.insider, { sender: "unknown" }),
      call(route, SECRETS.insider, { name: "absent" }),
      call(route, SECRETS.insider, { name: "public" }),
      call(route, SECRETS.insider, { namespace: "default" }),
    ]);
    expect(answers).toEqual(answers.map(() => ({ status: 401, text: answers[0].text })));
    expect(answers[0].text).not.toContain(HIDDEN);
  });
});

test("none of those calls started or canceled anything", async () => {
  expect((await ns.list("ErrandRun")).map(({ spec }) => spec.cancel)).toEqual([false]);
});

test("logs need their own verb, from the cluster and from the archive", async () => {
  for (const run of [runs.live, runs.archived]) {
    const path = `/api/v1/namespaces/${ns.name}/runs/${run}`;
    expect((await server.ask(tokens.reader, `GET ${path}`)).status).toBe(200);
    for (const logs of ["logs", "events?logs=true"]) {
      expect((await server.ask(tokens.reader, `GET ${path}/${logs}`)).body.error).toContain("you lack the verb logs");
    }
    expect((await server.ask(tokens.owner, `GET ${path}/logs`)).text).toBe(`${HIDDEN} log\n`);
  }
  const { text } = await server.ask(
    tokens.reader,
    `GET /api/v1/namespaces/${ns.name}/runs/${runs.archived}/events?logs=ifAllowed`,
  );
  expect(text).toContain("you lack the verb logs");
  expect(text).not.toContain(`${HIDDEN} log`);
});

test("a right that is taken away ends the streams that are open", async () => {
  const token = await tokenWith(ns, "leaver", ["get", "logs"], HIDDEN);
  const run = `/api/v1/namespaces/${ns.name}/runs/${runs.live}`;
  const withLogs = [`${run}/logs?follow=true`, `${run}/events?logs=true`, `${run}/events?logs=ifAllowed`];
  const streams = await Promise.all(withLogs.map((path) => listen(token, path)));
  const overview = await listen(token, "/api/overview");
  await until(() => streams.every(({ text }) => text.includes(`${HIDDEN} log`)) && overview.text.includes(HIDDEN));

  await grant(ns, "leaver", account("leaver"), ["get"], HIDDEN);
  await until(() => streams.every(({ ended }) => ended));
  const withoutLogs = await listen(token, `${run}/events`);
  await until(() => withoutLogs.text.includes("Running"));

  await grant(ns, "leaver", account("leaver"), []);
  await until(() => withoutLogs.ended && /"removed":\[\{[^\]]*payroll/.test(overview.text));
  expect(overview.ended).toBe(false);
  await ns.delete("ServiceAccount", "leaver");
  await until(() => overview.ended);
});

test("a new team under an old namespace's name sees nothing of its history, and an administrator does", async () => {
  const old = await operator.namespace();
  await old.apply(configMap(`${HIDDEN}-settings`, {}), payroll("true"));
  const run = await archivedAndDeleted(old, await tokenWith(old, "owner", ALL_VERBS));
  await old.delete("Namespace", old.name);
  await until(async () => !(await old.get("Namespace", old.name)));
  const again = await operator.namespace({}, old.name);
  const token = await tokenWith(again, "owner", ALL_VERBS);

  for (const route of ROUTES) {
    const { status, text } = await call(route, token, { run, namespace: old.name });
    if (route.includes(":name")) expect([403, 404], route).toContain(status);
    else expect(text, route).not.toContain(HIDDEN);
  }
  const roleRef = { kind: "ClusterRole", name: "cluster-admin" };
  const subjects = [{ ...account("owner"), namespace: old.name }];
  const metadata = { name: old.name };
  await again.apply({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRoleBinding",
    metadata,
    roleRef,
    subjects,
  });
  await until(async () => (await server.ask(token, `GET /api/v1/history?namespace=${old.name}`)).text.includes(run));
});

test("the server's own account reads no Secret, and writes nothing but runs where it serves", async () => {
  const as = `--as=system:serviceaccount:${operator.systemNamespace}:errand-server`;
  const { stdout } = await ns.kubectl("auth", "can-i", "--list", as);
  const written = stdout.split("\n").filter((line) => /create|patch|update|delete|impersonate|\[\*\]$/.test(line));
  expect(stdout).not.toMatch(/^secrets /m);
  expect(written.map((line) => line.split(" ")[0]).filter((kind) => !kind.includes("reviews."))).toEqual([
    "errandruns.errand.dev",
  ]);
});

test("sizes and rates past their limits are refused, for that caller alone", async () => {
  const limited = await serve(["--rate-limit", "1", "--access-cache", "30s"]);
  const starting = `POST /api/v1/namespaces/${ns.name}/errands/public/runs`;
  expect((await limited.ask(tokens.owner, starting, { note: "x".repeat(3 << 20) })).status).toBe(413);
  const flood = (token) =>
    until(
      () => limited.ask(token(), "GET /api/v1/errands"),
      ({ status }) => status === 429,
    );
  expect((await flood(() => tokens.owner)).headers.get("retry-after")).toBe("1");
  expect((await limited.ask(tokens.reader, "GET /api/v1/errands")).status).toBe(200);
  await Promise.all(Array.from({ length: 12 }, () => flood(() => `guess-${Math.random()}`)));
});

test("the OpenAPI document has every route of /api/v1", async () => {
  const { paths } = (await server.ask(tokens.reader, "GET /api/v1/openapi.json")).body;
  const documented = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} /api/v1${path.replace(/\{(\w+)\}/g, ":$1")}`),
  );
  expect(documented.sort()).toEqual(ROUTES.filter((route) => /\/v1\/(?!openapi)/.test(route)).sort());
  const { requestBody } = paths["/namespaces/{namespace}/errands/{name}/runs"].post;
  expect(requestBody.content["application/json"].schema.properties).toHaveProperty("parameters");
});

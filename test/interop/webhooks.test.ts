/** Each type of sender against the real server, which has only the chart's rights and is under its admission policy. */
import { createHmac, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { Webhook } from "standardwebhooks";
import { beforeAll, expect } from "vitest";
import { errand, shell } from "../support/index.js";
import { useServedOperator } from "../support/served.js";
import { grant, type Server, tokenWith } from "../support/server.js";
import { settingsFile } from "../support/settings-file.js";

const secretOf = (name) => `whsec_${btoa(`the secret of ${name}`)}`;
const TYPES = ["github", "gitlab", "standard-webhooks", "bearer"];
const senders = settingsFile(Object.fromEntries(TYPES.map((type) => [type, { type, secret: secretOf(type) }])));
const { test, serve } = useServedOperator();
let server: Server;
let replica: Server;
beforeAll(async () => {
  const flags = ["--senders", senders.path];
  [server, replica] = await Promise.all([serve(flags), serve(flags, { NODE_OPTIONS: "--max-old-space-size=96" })]);
});

function proof(type, secret, body, id = randomUUID(), at = new Date()) {
  if (type === "github") {
    const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    return { "x-hub-signature-256": signature, "x-github-delivery": randomUUID(), "x-github-event": "push" };
  }
  if (type === "gitlab") return { "x-gitlab-token": secret, "idempotency-key": id };
  if (type === "bearer") return { authorization: `Bearer ${secret}`, "idempotency-key": id };
  const [timestamp, signature] = [`${Math.floor(at / 1000)}`, new Webhook(secret).sign(id, at, body)];
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signature };
}

async function post(ns, sender, body, headers = proof(sender, secretOf(sender), body), to = server) {
  const response = await fetch(`${to.url}/hooks/${sender}/${ns.name}/task`, {
    method: "POST",
    headers,
    body,
    duplex: "half",
  });
  return { status: response.status, ...(await response.json()) };
}

const allow = (ns, sender, verbs = ["start"]) =>
  grant(ns, sender, { kind: "User", name: `errand:sender:${sender}` }, verbs, "task");

async function prepare(ns, spec, ...names) {
  await ns.apply(errand("task", { webhook: {}, template: shell("true"), ...spec }));
  for (const name of names) await allow(ns, name);
}

const resultsOf = ({ status, items }) => [status, ...items.map(({ result }) => result)];
const perAlert = {
  parameters: [{ name: "POD", pattern: "^[a-z]+$" }],
  webhook: { each: "/alerts", match: { "/status": "firing" }, parameters: { POD: "/pod" }, key: ["/id"] },
};
const alerts = (...pods) => JSON.stringify({ alerts: pods.map((pod) => ({ id: pod[0], pod, status: "firing" })) });

test.concurrent.for(TYPES)("%s: only its own proof lets it in, and a replay starts nothing", async (type, { ns }) => {
  await prepare(ns, { history: { succeeded: 0 } }, type);
  const [body, id] = ['{"n": "é"}', randomUUID()];
  const signed = proof(type, secretOf(type), body, id);
  const other = TYPES.find((each) => each !== type);
  const wrong = [{}, proof(type, secretOf(other), body), proof(other, secretOf(other), body)];
  if (type === "standard-webhooks") wrong.push(proof(type, secretOf(type), body, id, new Date(Date.now() - 600_000)));
  for (const headers of wrong) expect((await post(ns, type, body, headers)).status).toBe(401);
  if (/github|standard/.test(type)) expect((await post(ns, type, `${body} `, signed)).status).toBe(401);

  const racing = await Promise.all([server, replica, server].map((to) => post(ns, type, body, signed, to)));
  expect(racing.map(({ status }) => status).sort()).toEqual([200, 200, 201]);
  await ns.untilObject("Errand", "task", ({ status }) => status?.lastRun?.phase === "Succeeded");
  await ns.untilGone("ErrandRun");
  const again = await post(ns, type, body, proof(type, secretOf(type), body, id));
  expect(again).toEqual({ status: 200, items: [{ result: "Duplicate", run: racing[0].items[0].run }] });

  await allow(ns, type, []);
  await ns.until(async () => (await post(ns, type, body, signed)).status === 401);
  expect(await ns.list("ErrandRun")).toEqual([]);
});

test.concurrent("a secret is rotated with no restart, and both are valid meanwhile", async ({ ns }) => {
  await prepare(ns, { webhook: { match: { "/never": true } } }, "rotated");
  const statuses = async (secret) => {
    senders.set({ rotated: { type: "github", secret } });
    const answers = ["old", "new"].map((name) => post(ns, "rotated", "{}", proof("github", secretOf(name), "{}")));
    return (await Promise.all(answers)).map(({ status }) => status);
  };
  expect(await statuses(secretOf("old"))).toEqual([200, 401]);
  expect(await statuses([secretOf("new"), secretOf("old")])).toEqual([200, 200]);
  expect(await statuses(secretOf("new"))).toEqual([401, 200]);
  expect(server.output()).not.toContain("whsec_");
});

test.concurrent("GitHub's ping starts nothing, its form does, and its text stays data in the pod", async ({ ns }) => {
  const parameters = [{ name: "TEXT" }, { name: "ID", type: "integer" }];
  const webhook = { parameters: { TEXT: "/text", ID: "/id" } };
  await prepare(ns, { parameters, webhook, template: shell('printf "%s %s" "$ID" "$TEXT"') }, "github");
  expect(resultsOf(await post(ns, "github", '{"zen": "Be calm", "hook_id": 1}'))).toEqual([200, "Ignored"]);

  const text = "$(ERRAND_RUN) $$ `id`; '\"+&=% \n ü";
  const form = String(new URLSearchParams({ payload: `{"id": 9007199254740993, "text": ${JSON.stringify(text)}}` }));
  const run = await ns.untilFinished((await post(ns, "github", form)).items[0].run);
  expect(await ns.logsOf(run)).toContain(`9007199254740993 ${text}`);
  expect(run.spec.requestedBy).toBe("errand:sender:github");
  expect(run.status.cause.message).toMatch(/^Webhook from sender github: delivery [-0-9a-f]{36}$/);
});

test.concurrent.for([
  { policy: "Queue", maxQueued: 1, fitting: 2 },
  { policy: "Skip", maxQueued: 20, fitting: 1 },
])(
  "under $policy, what a suspension or a full queue refuses runs when it comes again",
  async ({ fitting, ...concurrency }, { ns }) => {
    const hold = await ns.hold();
    await prepare(
      ns,
      { ...perAlert, concurrency, triggers: { suspend: true }, template: shell(hold.script) },
      "bearer",
    );
    expect(resultsOf(await post(ns, "bearer", alerts("a")))).toEqual([503, "Unavailable"]);
    await ns.patch("Errand", "task", { spec: { triggers: { suspend: false } } });

    const answer = await post(ns, "bearer", alerts("X!", "a", "again", "b", "c"));
    const second = fitting === 2 ? "Started" : "QueueFull";
    expect(resultsOf(answer)).toEqual([429, "Invalid", "Started", "Duplicate", second, "QueueFull"]);
    expect(answer.items[0].reason).toMatch(/^\/alerts\/0\/pod: parameter POD must match/);
    hold.open();
    await ns.until(async () => (await post(ns, "bearer", alerts("a", "b", "c"))).status === 200);
    await ns.until(
      () => ns.runsOf("task"),
      (runs) => expect(runs.map(({ status }) => status?.phase)).toEqual(Array(3).fill("Succeeded")),
    );
  },
);

test.concurrent("replicas that race overfill a queue, and the operator skips nothing that they stored", async ({
  ns,
}) => {
  const hold = await ns.hold();
  await prepare(ns, { ...perAlert, concurrency: { maxQueued: 0 }, template: shell(hold.script) }, "bearer");
  const answers = await Promise.all(
    [..."abcdef"].map((pod, n) => post(ns, "bearer", alerts(pod), undefined, n % 2 ? server : replica)),
  );
  const stored = answers.filter(({ status }) => status === 201).map(({ items }) => items[0].run);
  expect([1, 2]).toContain(stored.length);
  await ns.until(async () => (await ns.runsOf("task")).every(({ status }) => status?.reason));
  hold.open();
  for (const run of stored) expect((await ns.untilFinished(run)).status.phase).toBe("Succeeded");
});

test.concurrent("no body is an empty object, and one that is not UTF-8 is refused", async ({ ns }) => {
  await prepare(ns, {}, "bearer");
  expect((await post(ns, "bearer", undefined)).status).toBe(201);
  expect((await post(ns, "bearer", Buffer.from('{"who": "Zoë"}', "latin1"))).status).toBe(400);
});

test.concurrent("a key belongs to its sender, and nobody else can spend it", async ({ ns }) => {
  await prepare(ns, perAlert, "bearer", "gitlab");
  for (const sender of ["bearer", "gitlab"]) expect((await post(ns, sender, alerts("a"))).status).toBe(201);
  const key = "errand:sender:bearer:any";
  const token = await tokenWith(ns, "program", ["get", "start"]);
  const call = `POST /api/v1/namespaces/${ns.name}/errands/task/runs`;
  expect((await server.ask(token, call, {}, { "idempotency-key": key })).body.error).toContain("kept for webhooks");
  await expect(ns.start("task", { key })).rejects.toThrow("kept for webhooks");
});

test("bodies that are too large, too deep or too many are refused by a server with little memory", async ({ ns }) => {
  await prepare(ns, perAlert, "github", "bearer");
  const statusOf = async (body, sender = "github", headers?) => (await post(ns, sender, body, headers, replica)).status;
  const limit = 2 * 2 ** 20;
  const chunked = Readable.from(Array(64).fill(Buffer.alloc(2 ** 20)));
  expect(await statusOf(" ".repeat(limit + 1))).toBe(413);
  expect(await statusOf(chunked, "github", {})).toBe(413);
  expect(await statusOf("[".repeat(limit))).toBe(400);
  expect(await statusOf(`{"alerts": [], "a": ${"[".repeat(100)}${"]".repeat(100)}}`)).toBe(400);
  expect(await statusOf(`{"alerts": [], "a": ${"[".repeat(99)}${"]".repeat(99)}}`)).toBe(200);
  expect(await statusOf(`{"alerts": [${"{},".repeat(limit / 3 - 10)}{}]}`)).toBe(200);
  expect(await statusOf(alerts(...Array(101).fill("a")))).toBe(422);
  const crowd = await Promise.all(Array.from({ length: 60 }, () => statusOf(" ".repeat(limit), "github", {})));
  expect(crowd.filter((status) => status !== 401 && status !== 503)).toEqual([]);
  expect(await statusOf(alerts("a"))).toBe(201);
  const peakKb = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${replica.child.pid}/status`, "utf8"))[1]);
  expect(peakKb, "the chart's limit is 512 MiB").toBeLessThan(400 * 1024);
});

import { text } from "node:stream/consumers";
import { expect } from "vitest";
import { conditionOf, envFrom, errand, shell, useOperator } from "../support/index.js";
import { keptnTask, shellDefinition, untilTaskEnded } from "../support/keptn.js";
import { settingsFile, untilChannelIsKnown } from "../support/settings-file.js";

const channels = settingsFile();
const { test, operator } = useOperator({
  dialects: ["keptn"],
  args: ["--channels", channels.path, "--keptn-channel", "keptn"],
});

/** Adds a channel, and gives the requests that it receives. */
async function channel(ns, name, { answer = (response) => response.end(), ...settings } = {}) {
  const received = [];
  const url = await ns.serve(async (request, response) => {
    received.push({ headers: request.headers, body: JSON.parse(await text(request)) });
    answer(response);
  });
  channels.set({ [name]: { url: `${url}/s3cret`, ...settings } });
  await untilChannelIsKnown(ns, name);
  return received;
}

const typesOf = (received) => received.map(({ headers }) => headers["ce-type"]);
const untilSent = (ns, kind, name) => ns.untilObject(kind, name, ({ status }) => status.outbox === undefined);

test.concurrent("each channel gets the events it asked for, in its format", async ({ ns }) => {
  const events = await channel(ns, "events", { headers: { Authorization: "Bearer token" } });
  const slack = await channel(ns, "slack", { format: "slack" });
  const notify = [{ channel: "events", events: ["Started", "Succeeded", "Failed"] }, { channel: "slack" }];
  await ns.apply(errand("backup", { notify, template: shell("echo '<!channel>' >/dev/termination-log; exit 3") }));
  const run = await ns.run("backup", { requestedBy: "ana" });
  const { name } = run.metadata;

  const { status } = await untilSent(ns, "ErrandRun", name);
  expect(status).toEqual({ ...run.status, outbox: undefined });
  expect(typesOf(events)).toEqual(["dev.errand.started", "dev.errand.failed"]);
  expect(events[1]).toMatchObject({
    headers: {
      authorization: "Bearer token",
      "ce-specversion": "1.0",
      "ce-source": `/apis/errand.dev/v1/namespaces/${ns.name}/errands/backup`,
      "ce-subject": name,
    },
    body: {
      event: "Failed",
      errand: "backup",
      run: name,
      requestedBy: "ana",
      reason: "Error",
      message: status.message,
    },
  });
  expect(slack.map(({ body }) => body.text)).toEqual([
    `Errand ${ns.name}/backup: Run ${name} failed. Container task exited with code 3: &lt;!channel&gt;`,
  ]);
});

test.concurrent("an overdue errand is announced once, and a suspended one is not", async ({ ns }) => {
  const received = await channel(ns, "overdue");
  const spec = { notify: [{ channel: "overdue" }], overdueAfter: "1s", template: shell("true") };
  await ns.apply(errand("paused", { ...spec, triggers: { suspend: true } }), errand("backup", spec));
  await ns.untilCondition("backup", "Overdue");
  expect((await ns.untilCondition("paused", "Overdue", "False")).reason).toBe("Suspended");
  await untilSent(ns, "Errand", "backup");
  expect(received.map(({ body }) => body)).toEqual([
    { event: "Overdue", namespace: ns.name, errand: "backup", message: "Nothing has succeeded for 1s" },
  ]);
});

test.concurrent("a dry run neither clears Overdue nor sends Recovered, and a real run does both", async ({ ns }) => {
  const received = await channel(ns, "alarms");
  await ns.apply(
    errand("backup", {
      triggers: { schedule: { cron: ["@yearly"] } },
      overdueAfter: "1s",
      parameters: [{ name: "DRY_RUN", type: "boolean", default: false }],
      notify: [{ channel: "alarms", events: ["Recovered"] }],
      template: shell('[ "$DRY_RUN" = true ] || [ "$ERRAND_RUN" = mended ]'),
    }),
  );
  await ns.run("backup");
  await ns.untilCondition("backup", "Overdue");
  const dry = await ns.run("backup", { parameters: { DRY_RUN: "true" } });
  const after = await ns.untilObject("Errand", "backup", ({ status }) => status.lastRun.phase === "Succeeded");
  expect(after.status).toMatchObject({ lastRun: { name: dry.metadata.name }, memory: { failing: true } });
  expect([after.status.lastSuccessTime, conditionOf(after, "Overdue").status]).toEqual([undefined, "True"]);
  await ns.until(async () => /backup +Failed/.test((await ns.cli("list")).stdout));

  await ns.create({
    apiVersion: "errand.dev/v1",
    kind: "ErrandRun",
    metadata: { name: "mended" },
    spec: { errand: "backup" },
  });
  await ns.untilObject("Errand", "backup", ({ status }) => status.lastSuccessTime !== undefined && !status.outbox);
  expect(typesOf(received)).toEqual(["dev.errand.recovered"]);
});

test.concurrent.for(["Queue", "Skip", "Replace"])(
  "slots that pass while a run waits for a Secret are announced as missed, under %s",
  async (policy, { ns }) => {
    const name = `missed-${policy.toLowerCase()}`;
    const received = await channel(ns, name);
    const triggers = { schedule: { cron: ["* * * * * *"] } };
    const template = shell("true", envFrom("Secret", "renamed"));
    await ns.apply(errand("backup", { triggers, concurrency: { policy }, notify: [{ channel: name }], template }));
    await ns.until(() => received.some(({ body }) => body.event === "Missed" && /Secret renamed/.test(body.message)));
    expect((await ns.get("Errand", "backup")).status.missed).toBeGreaterThan(0);
    await ns.delete("Errand", "backup");
  },
);

test.concurrent("a mistake that stops an errand is announced as Stalled, and a failed run only as Failed", async ({
  ns,
}) => {
  const received = await channel(ns, "stalled");
  const notify = [{ channel: "stalled" }];
  const schedule = { cron: ["@daily"], timeZone: "Europe/Berln" };
  await ns.apply(errand("backup", { triggers: { schedule }, notify, template: shell("true") }));
  await ns.apply(errand("migrate", { triggers: { once: {} }, notify, template: shell("false") }));
  for (const name of ["backup", "migrate"]) {
    await ns.untilCondition(name, "Stalled");
    await untilSent(ns, "Errand", name);
  }
  await ns.until(() => received.length >= 2);
  expect(received.map(({ body }) => [body.errand, body.event, /Berln/.test(body.message)]).sort()).toEqual([
    ["backup", "Stalled", true],
    ["migrate", "Failed", false],
  ]);
});

test.concurrent("an unknown channel stalls an errand but not its runs, and hears of their failure once it is added", async ({
  ns,
}) => {
  const triggers = { after: [{ errand: "first" }] };
  await ns.apply(errand("first", { template: shell("true") }));
  await ns.apply(errand("backup", { triggers, notify: [{ channel: "absent" }], template: shell("false") }));
  expect((await ns.untilCondition("backup", "Stalled")).reason).toBe("ChannelNotFound");
  await ns.run("first");
  const [{ metadata }] = await ns.untilRuns("backup", 1);
  await ns.until(async () => (await ns.eventsOf(metadata.name)).some(({ reason }) => reason === "NotificationDelayed"));

  const received = await channel(ns, "absent");
  await ns.untilObject("Errand", "backup", (object) => !conditionOf(object, "Warning"));
  await ns.untilCondition("backup", "Ready");
  await untilSent(ns, "ErrandRun", metadata.name);
  expect(typesOf(received)).toEqual(["dev.errand.failed"]);
});

test.concurrent("Keptn's CloudEvents are sent, and sent again if refused", async ({ ns }) => {
  const received = await channel(ns, "keptn", {
    answer: (reply) => reply.writeHead(received.length > 1 ? 200 : 503).end(),
  });
  await ns.apply(shellDefinition("check", "true"), keptnTask("check", "check"));
  await untilTaskEnded(ns, "check");
  expect(typesOf(received)).toEqual(["Reconcile Task.Started", "Reconcile Task.Started", "Reconcile Task.Finished"]);
  expect(received[2].headers["ce-source"]).toBe("keptn.sh");
  expect(received[2].body).toEqual({
    message: `Reconcile Task: the task succeeded / Namespace: ${ns.name}, Name: check`,
    type: "Normal",
    version: "",
    resource: { group: "lifecycle.keptn.sh", kind: "KeptnTask", version: "v1", name: "check", namespace: ns.name },
  });
});

test("an endpoint that hangs delays no run, and a crash and pruning lose no notification", async ({ ns }) => {
  let isUp = false;
  const received = await channel(ns, "slow", { answer: (response) => isUp && response.end() });
  const notify = [{ channel: "slow", events: ["Succeeded", "Missed"] }];
  await ns.apply(errand("backup", { notify, history: { succeeded: 0 }, template: shell("true") }));
  const runs = await Promise.all([ns.run("backup"), ns.run("backup")]);
  const ids = runs.map(({ status }) => status.outbox[0].id).sort();
  const seenIds = () => [...new Set(received.map(({ headers }) => headers["ce-id"]))].sort();
  await ns.until(seenIds, (seen) => expect(seen).toEqual(ids));

  await operator.kill();
  const schedule = {
    cron: ["* * * * * *"],
    catchUp: { limit: 0 },
    notAfter: new Date(Date.now() + 4000).toISOString(),
  };
  const template = shell("true", {}, { schedulingGates: [{ name: "test.errand.dev/never" }] });
  await ns.apply(errand("tick", { notify, triggers: { schedule }, template }));
  await ns.until(() => Date.now() > Date.parse(schedule.notAfter));
  received.length = 0;
  isUp = true;
  await operator.start();

  await ns.untilRuns("backup", 0);
  expect(seenIds()).toEqual(expect.arrayContaining(ids));
  await ns.until(() => typesOf(received).includes("dev.errand.missed"));
  expect(await operator.log()).not.toContain("s3cret");
});

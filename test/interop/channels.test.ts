/** Mail through a real SMTP server, and PagerDuty, Teams and a dead-man's switch by their documents. */
import { afterAll, expect } from "vitest";
import { errand, shell, startErrand, useOperator } from "../support/index.js";
import { mailCertificate, pagerDuty, ROUTING_KEY, SMTP_PASSWORD, smtpServer, teams } from "../support/receivers.js";
import { settingsFile, untilChannelIsKnown } from "../support/settings-file.js";

const cleanups = [];
const onEnd = (cleanUp) => cleanups.unshift(cleanUp);
afterAll(() => {
  for (const cleanUp of cleanups) cleanUp();
});
const { pem, ca } = await mailCertificate(onEnd);
const [smtp, smtps, relay, pager, card] = await Promise.all([
  smtpServer(onEnd, pem),
  smtpServer(onEnd, pem, "smtps"),
  smtpServer(onEnd),
  pagerDuty(onEnd),
  teams(onEnd),
]);
const open = { format: "email", from: "Errand <errand@example.com>", to: "ops@example.com" };
const mail = { ...open, url: smtp.url, username: "errand", password: SMTP_PASSWORD };
const pagerChannel = { format: "pagerduty", url: pager.url, routingKey: ROUTING_KEY };
const channels = settingsFile({
  mail: { ...mail, to: ["Dee <dba@example.com>", "greylisted@example.com"] },
  pager: pagerChannel,
  card: { format: "teams", url: card.url },
});
const { test, operator } = useOperator({
  args: ["--channels", channels.path, "--server-url", "https://errand.example.com"],
  env: { NODE_EXTRA_CA_CERTS: ca },
});

const actionsFor = (ns, from = pager) =>
  from.accepted.filter(({ dedup_key }) => dedup_key.includes(`/${ns.name}/`)).map(({ event_action }) => event_action);

test.concurrent("a failure reaches each kind of channel once, with its step, its link and its text as text", async ({
  ns,
}) => {
  const said = "[x](http://a.invalid)\r\nBcc: evil@example.com\r\n.\r\nGrüße";
  const failing = shell('printf %s "$SAID" >/dev/termination-log; exit 3', { env: [{ name: "SAID", value: said }] });
  const notify = ["mail", "pager", "card"].map((channel) => ({ channel }));
  await ns.apply(errand("backup", { notify, steps: [{ name: "dump", template: failing }] }));
  const { name } = (await ns.run("backup")).metadata;
  await ns.untilObject("ErrandRun", name, ({ status }) => status.outbox === undefined);
  const link = `https://errand.example.com/runs/errand/${ns.name}/${name}`;

  const mails = await ns.until(
    () => smtp.mails().filter(({ text }) => text.includes(name)),
    (all) => all.length >= 2,
  );
  expect(mails.map(({ to }) => to)).toEqual([["dba@example.com"], ["greylisted@example.com"]]);
  const [{ headers, text }] = mails;
  expect(headers.subject).toBe(`Errand ${ns.name}/backup: Failed in step dump`);
  expect([headers.bcc, headers["message-id"]]).toEqual([undefined, mails[1].headers["message-id"]]);
  for (const piece of ["Step dump", "Bcc: evil@example.com", "Grüße", link]) expect(text).toContain(piece);

  const { body, actions } = card.accepted.find((it) => JSON.stringify(it).includes(name)).attachments[0].content;
  expect([body[0].inlines[0].text, actions[0].url]).toEqual([expect.stringMatching(/Step dump.*\[x\]/), link]);
  const incident = await ns.until(() => pager.accepted.find(({ payload }) => payload?.summary.includes(name)));
  expect(incident).toMatchObject({ payload: { custom_details: { failedSteps: ["dump"] } }, links: [{ href: link }] });
  expect(actionsFor(ns)).toEqual(["trigger"]);
});

test.concurrent("a dry run neither resolves an incident nor pings, and a real run does both", async ({ ns }) => {
  const pings = [];
  const url = await ns.serve((request, response) => response.end(void pings.push(request.url)));
  channels.set({ heartbeat: { format: "ping", url: `${url}/uuid` } });
  await untilChannelIsKnown(ns, "heartbeat");
  await ns.apply(
    errand("backup", {
      triggers: { schedule: { cron: ["@yearly"] } },
      parameters: [{ name: "MODE", default: "real" }],
      notify: [{ channel: "pager", events: ["Started"] }, { channel: "heartbeat" }],
      template: shell('[ "$MODE" != broken ]'),
    }),
  );
  await ns.untilCondition("backup", "Ready");
  await ns.run("backup", { parameters: { MODE: "broken" } });
  await ns.until(() => actionsFor(ns).includes("trigger"));
  const dry = await ns.run("backup", { parameters: { MODE: "dry" } });
  await ns.untilObject(
    "Errand",
    "backup",
    ({ status }) => status.lastRun.name === dry.metadata.name && status.active === 0 && !status.outbox,
  );
  expect([actionsFor(ns).includes("resolve"), pings]).toEqual([false, []]);

  await ns.run("backup");
  await ns.until(() => actionsFor(ns).at(-1) === "resolve" && pings.length > 0);
  expect(pings).toEqual(["/uuid"]);
});

test.concurrent.for([
  ["a login", mail, 0, "has taken"],
  ["smtps", { ...mail, url: smtps.url }, 0, "has taken"],
  ["smtps and an unknown CA", { ...mail, url: smtps.url }, 1, "certificate is not trusted", {}],
  ["smtps at a STARTTLS port", { ...mail, url: smtp.url.replace("smtp:", "smtps:") }, 1, "the SMTP connection failed"],
  ["a relay", { ...open, url: relay.url, insecure: true }, 0, "has taken"],
  ["PagerDuty", pagerChannel, 0, "Resolve its incident"],
  ["Teams", { format: "teams", url: card.url }, 0, "has taken"],
  ["a wrong password", { ...mail, password: `${SMTP_PASSWORD}!` }, 1, "SMTP 535: check username and password"],
  ["no login", { ...open, url: smtp.url }, 1, "SMTP 530: check username and password"],
  ["a server without STARTTLS", { ...mail, url: relay.url }, 1, "offers no STARTTLS"],
  ["an unknown CA", mail, 1, "certificate is not trusted", {}],
  ["an unknown recipient", { ...mail, to: ["ops@example.com", "nobody@example.com"] }, 1, "SMTP 550 for 1 of 2"],
  ["a wrong routing key", { ...pagerChannel, routingKey: ROUTING_KEY.toLowerCase() }, 1, "HTTP 400"],
])("errand notify test, with %s", async ([label, channel, code, said, env = { NODE_EXTRA_CA_CERTS: ca }]) => {
  const name = label.toLowerCase().replaceAll(" ", "-");
  channels.set({ [name]: channel });
  const exit = await startErrand(["notify", "test", name, "--channels", channels.path], { env }).exited;
  expect(exit).toEqual({ code, stdout: expect.stringContaining(said), stderr: "" });
  expect(exit.stdout).not.toMatch(/p@ss|R0123/i);
});

test("after an outage and a crash, only an errand's latest news is sent, and no secret is logged", async ({ ns }) => {
  pager.outage = 503;
  const parameters = [{ name: "CODE", default: 0 }];
  await ns.apply(errand("backup", { parameters, notify: [{ channel: "pager" }], template: shell('exit "$CODE"') }));
  for (const CODE of ["1", "0", "2"]) {
    const { name } = (await ns.run("backup", { parameters: { CODE } })).metadata;
    await ns.untilObject("Errand", "backup", ({ status }) => status.outbox?.at(-1).subject === name);
  }
  const before = await operator.log();
  await operator.kill();
  pager.outage = undefined;
  await operator.start();
  await ns.untilObject("Errand", "backup", ({ status }) => status.outbox === undefined);
  expect(actionsFor(ns)).toEqual(["trigger"]);
  expect(pager.accepted.at(-1).payload.summary).toContain("code 2");
  expect(before + (await operator.log())).not.toMatch(/p@ss|R0123/i);
});

import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test, vi } from "vitest";
import { followChannels, parseChannels as parseBytes } from "./channels.js";
import { payloadOf } from "./formats.js";
import { failureOf } from "./replies.js";
import { ChannelSender } from "./sender.js";

const notification = (time = new Date()) => ({
  id: "id",
  time: time.toISOString(),
  channel: "c",
  type: "t",
  source: "s",
  data: {},
});
const parseChannels = (text) => parseBytes(Buffer.from(text));
const LONG_AGO = new Date(0);

async function endpoint(answers, timeoutMs = 30_000) {
  const ids = [];
  const server = createServer((request, response) => answers[ids.push(request.headers["ce-id"]) - 1](response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const file = { url: `http://127.0.0.1:${server.address().port}/secret`, headers: {} };
  const channels = vi.fn(() => parseChannels(JSON.stringify({ c: file })));
  const policy = { timeoutMs, delayMs: 1, maxDelayMs: 1, reportAfterMs: 30_000, giveUpAfterMs: 60_000 };
  const real = new ChannelSender(channels, undefined, policy);
  /** Gives why it was dropped, and nothing if it was delivered. */
  const deliver = async (notification, namespace?) => {
    const { result, why } = await real.deliver(notification, { namespace });
    return result === "delivered" ? undefined : (why ?? result);
  };
  return { ids, file, channels, real, sender: { deliver } };
}

const status = (code, headers?) => (response) => response.writeHead(code, headers).end("secret");

test("a notification is tried until it arrives, under one id", async () => {
  const { ids, sender } = await endpoint([status(500), (response) => response.destroy(), status(202)]);
  expect(await sender.deliver(notification())).toBeUndefined();
  expect(ids).toEqual(["id", "id", "id"]);
});

test("namespaces take turns on a slow channel", async () => {
  const slowly = (response) => setTimeout(() => response.end(), 5);
  const { ids, sender } = await endpoint(Array(41).fill(slowly));
  const flood = Array.from({ length: 40 }, () => sender.deliver(notification(), "noisy"));
  await Promise.all([...flood, sender.deliver({ ...notification(), id: "alert" }, "quiet")]);
  expect(ids).toHaveLength(41);
  expect(ids.indexOf("alert")).toBeLessThan(12);
});

test("a notification whose turn comes too late is given up", async () => {
  const stall = (response) => {
    vi.setSystemTime(Date.now() + 61_000);
    response.end();
  };
  onTestFinished(() => void vi.useRealTimers());
  const { ids, sender } = await endpoint(Array(4).fill(stall));
  const results = await Promise.all(Array.from({ length: 5 }, () => sender.deliver(notification(), "noisy")));
  expect([ids.length, results.at(-1)]).toEqual([4, expect.stringContaining("too slow")]);
});

test.each([
  ["an old one after one try", LONG_AGO, status(503), "HTTP 503"],
  ["a redirect without following it", LONG_AGO, status(307, { location: "/elsewhere" }), "HTTP 307"],
  ["when asked to wait for longer than is left", new Date(), status(429, { "retry-after": "3600" }), "HTTP 429"],
])("it gives up %s", async (_name, time, answer, why) => {
  const { ids, sender } = await endpoint([answer]);
  expect([await sender.deliver(notification(time)), ids]).toEqual([why, ["id"]]);
});

test.each([301, 308, 400, 404, 405, 410, 413, 415, 422])("a reply of %i is final", async (code) => {
  const { ids, sender } = await endpoint([status(code, { location: "/elsewhere" }), status(200)]);
  expect([await sender.deliver(notification()), ids]).toEqual([`HTTP ${code}`, ["id"]]);
});

test.each([407, 408, 425, 429, 503])("a reply of %i is tried again", async (code) => {
  const { ids, sender } = await endpoint([status(code), status(204)]);
  expect([await sender.deliver(notification()), ids]).toEqual([undefined, ["id", "id"]]);
});

test("after a 410 nothing more is sent, until the channel has another URL", async () => {
  const { ids, file, sender } = await endpoint([status(410), status(200)]);
  await sender.deliver(notification());
  expect(await sender.deliver({ ...notification(), id: "second" })).toMatch(/^HTTP 410: the endpoint is retired/);
  file.url += "/new";
  expect([await sender.deliver({ ...notification(), id: "third" }), ids]).toEqual([undefined, ["id", "third"]]);
});

test.each([401, 403])("after a %i a notification waits for the channel's new token", async (code) => {
  const { ids, file, channels, sender } = await endpoint([status(code), status(200)]);
  const delivery = sender.deliver(notification());
  await expect.poll(() => channels.mock.calls.length, { timeout: 30_000 }).toBeGreaterThan(3);
  expect(ids).toEqual(["id"]);
  file.headers = { authorization: "Bearer new" };
  expect([await delivery, ids]).toEqual([undefined, ["id", "id"]]);
});

test("a 429 holds back the URL's other notifications too, until the time that it names", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const { ids, sender } = await endpoint([status(429, { "retry-after": "3600" }), status(200)]);
  await sender.deliver(notification());
  expect(await sender.deliver({ ...notification(), id: "early" })).toBe("HTTP 429");
  vi.setSystemTime(Date.now() + 3_600_000 - 5);
  const held = sender.deliver({ ...notification(LONG_AGO), id: "held" });
  await new Promise(setImmediate);
  vi.setSystemTime(Date.now() + 5);
  expect([await held, ids]).toEqual([undefined, ["id", "held"]]);
});

test.each([
  ["120", 120_000],
  ["Fri, 01 Jan 2027 00:02:00 GMT", 120_000],
  ["Friday, 01-Jan-27 00:02:00 GMT", 120_000],
  ["Fri Jan  1 00:02:00 2027", 120_000],
  ["Thu, 31 Dec 2026 00:00:00 GMT", 0],
  ["-1", 0],
  ["soon", 0],
  [undefined, 0],
])("Retry-After %j is a wait of %i ms", (header, ms) => {
  expect(failureOf(429, header, Date.parse("2027-01-01T00:00:00Z")).retryAfterMs).toBe(ms);
});

test("a channel has at most four requests open", async () => {
  const open = [];
  let most = 0;
  const hold = (response) => {
    most = Math.max(most, open.push(response));
    if (open.length === 4) for (const held of open.splice(0)) held.end();
  };
  const { sender } = await endpoint(Array(12).fill(hold));
  const failures = await Promise.all(Array.from({ length: 12 }, () => sender.deliver(notification())));
  expect([failures, most]).toEqual([Array(12).fill(undefined), 4]);
});

test("attributes are percent-encoded, also those that a channel's headers add", async () => {
  const { headers } = payloadOf({ ...notification(), source: ' "€😀" 5% ' }, { format: "cloudevents" });
  expect(headers["ce-source"]).toBe("%20%22%E2%82%AC%F0%9F%98%80%22 5%25%20");
  const channels = await parseChannels("c: {url: http://127.0.0.1, headers: {CE-Team: Zoë €5%, ce-a: x%20y, b: x y%}}");
  expect(channels.get("c").headers).toEqual({ "ce-team": "Zo%C3%AB%20%E2%82%AC5%25", "ce-a": "x%20y", b: "x y%" });
});

test("an endpoint that never answers times out", async () => {
  const { sender } = await endpoint([() => {}], 20);
  expect(await sender.deliver(notification(LONG_AGO))).toBe("no answer within 20 ms");
});

test("text cannot become a Slack mention or another header", () => {
  const text = "<!channel> & é\r\nx: y";
  expect(JSON.parse(payloadOf({ ...notification(), text }, { format: "slack" }).body)).toMatchObject({
    text: "&lt;!channel&gt; &amp; é\r\nx: y",
    mrkdwn: false,
  });
  expect(payloadOf({ ...notification(), subject: text }, { format: "cloudevents" }).headers["ce-subject"]).toBe(
    "<!channel> & %C3%A9%0D%0Ax: y",
  );
});

test.each([
  ['c: {url: "http://127.0.0.1/secret', "line 1 is not valid YAML"],
  ["- secret", "must map each channel"],
  ["c: http://127.0.0.1/secret", "c must be an object"],
  ["c: {url: file:///secret}", "c.url must be"],
  ["c: {url: http://127.0.0.1/secret, format: mail}", "c.format must be"],
  ["c: {url: http://127.0.0.1/secret, header: {}}", "c.header is not a field"],
  ["c: {http://127.0.0.1/secret}", "c has a key that is not a field"],
  ['c: {url: http://127.0.0.1, headers: {a: "secret\\n"}}', "c.headers must"],
  ["c: {url: *secret}", "alias"],
  ["c: {url: !secret http://127.0.0.1}", "line 1 is not valid YAML"],
  ["c: {routingKey: secret}", "c needs format: pagerduty"],
  ["c: {format: pagerduty, routingKey: secret}", "c.routingKey must be the 32"],
  ["c: {format: email, url: http://secret}", "c.url must be smtp://"],
  ["c: {format: email, url: smtp://a:secret@mail}", "c.url may hold no login"],
  ["c: {format: email, url: smtp://mail, from: a@b, to: 'c@d, secret@e'}", "c.to must be an address or a list"],
  ["c: {format: email, url: smtp://mail, from: a@b, to: c@d, password: secret}", "both username and password"],
  [
    "c: {format: email, url: smtp://m, from: a@b, to: c@d, username: a, password: secret, insecure: true}",
    "in the clear",
  ],
])("the channels %j are refused without being quoted", async (text, message) => {
  const error = await parseChannels(text).catch((thrown) => thrown);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain("secret");
});

test("the channels follow their file, and outlast a bad edit", async () => {
  const folder = await mkdtemp(`${tmpdir()}/errand-channels-`);
  onTestFinished(() => rm(folder, { recursive: true }));
  const [path, faults] = [`${folder}/channels.yaml`, []];
  await expect(followChannels(path, () => {})).rejects.toThrow(`--channels ${path}: ENOENT`);
  await writeFile(path, "");
  const channels = await followChannels(path, (fault) => faults.push(fault));
  await writeFile(path, "c: {url: http://127.0.0.1/new}");
  await channels();
  await writeFile(path, "c: {}");
  await channels();
  expect((await channels()).get("c").url.pathname).toBe("/new");
  expect(faults).toEqual([expect.stringContaining("c.url must be")]);
});

test.each(["0123", "1e3", "no", "null", "12:30"])("the password %s is read as it is written", async (password) => {
  const file = `c:\r\n  format: email\r\n  url: smtp://mail\r\n  from: a@b\r\n  to: c@d\r\n  username: a\r\n  password: ${password}\r\n`;
  expect((await parseBytes(Buffer.from(`\ufeff${file}`, "utf16le"))).get("c").login.pass).toBe(password);
});

test("a notification waits for a channel that does not exist yet, and says so at once", async () => {
  const { ids, channels, real } = await endpoint([status(200)]);
  channels.mockResolvedValueOnce(new Map());
  const onDelay = vi.fn();
  expect([await real.deliver(notification(), { onDelay }), ids]).toEqual([{ result: "delivered" }, ["id"]]);
  expect(onDelay.mock.calls).toEqual([[expect.stringContaining("no such channel")]]);
});

test("only failures that last are reported as a delay", async () => {
  const { real } = await endpoint([status(500), status(200), status(502), status(200)]);
  const onDelay = vi.fn();
  await real.deliver(notification(), { onDelay });
  await real.deliver(notification(new Date(Date.now() - 31_000)), { onDelay });
  expect(onDelay.mock.calls).toEqual([["HTTP 502"]]);
});

test("PagerDuty gets only alarms, and one resolve for each incident", async () => {
  const { file, real } = await endpoint(Array(5).fill(status(202)));
  Object.assign(file, { format: "pagerduty", routingKey: "k".repeat(32) });
  const results = [];
  for (const alarm of [undefined, "clear", "clear", "raise", "raise", "clear"])
    results.push((await real.deliver({ ...notification(), text: "", alarm })).result);
  expect(results).toEqual(["needless", "delivered", "needless", "delivered", "delivered", "delivered"]);
});

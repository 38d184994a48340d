/** examples/alert, with Debian's Alertmanager, a real SMTP server and the real kubelet. */
import { readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { afterAll, expect } from "vitest";
import { parse } from "yaml";
import { debianTool } from "../support/debian.js";
import { kubeconfig, startProcess, useOperator } from "../support/index.js";
import { freePort } from "../support/metrics.js";
import { mailCertificate, pagerDuty, ROUTING_KEY, SMTP_PASSWORD, smtpServer } from "../support/receivers.js";
import { startServer } from "../support/server.js";
import { settingsFile } from "../support/settings-file.js";

const example = (name) => readFileSync(`examples/alert/${name}.yaml`, "utf8");
const cleanups = [];
const onEnd = (cleanUp) => cleanups.unshift(cleanUp);
afterAll(() => {
  for (const cleanUp of cleanups) cleanUp();
});
const { pem, ca } = await mailCertificate(onEnd);
const [smtp, pager] = await Promise.all([smtpServer(onEnd, pem), pagerDuty(onEnd)]);
const SECRET = "what Alertmanager and the server share";

const values = parse(example("values"));
const senders = settingsFile({ alerts: { ...values.server.senders.alerts, secret: SECRET } });
const channels = settingsFile({
  oncall: { ...values.channels.oncall, url: pager.url, routingKey: ROUTING_KEY },
  "storage-team": { ...values.channels["storage-team"], url: smtp.url, password: SMTP_PASSWORD },
});
const config = settingsFile();
const { test } = useOperator({ args: ["--channels", channels.path], env: { NODE_EXTRA_CA_CERTS: ca } });

/** Gives a function that fires alerts. It repeats their group each second. */
async function startAlertmanager(ns, hook) {
  const { route, receivers } = parse(example("alertmanager"));
  const [webhook] = receivers[0].webhook_configs;
  const folder = dirname(config.path);
  writeFileSync(`${folder}/token`, SECRET);
  Object.assign(webhook, { url: hook, http_config: { authorization: { credentials_file: `${folder}/token` } } });
  config.set({ route: { ...route, group_wait: "1s", group_interval: "1s", repeat_interval: "1s" }, receivers });
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [`--config.file=${config.path}`, `--storage.path=${folder}`, `--web.listen-address=${address}`];
  const root = await debianTool("prometheus-alertmanager");
  // Debian's build reads its templates from /usr/share, so it gets a mount namespace in which they are there.
  const script = 'mount --bind "$0/usr/share" /usr/share && exec "$0/usr/bin/prometheus-alertmanager" "$@"';
  const unshare = ["--map-root-user", "--mount", "sh", "-c", script, root];
  const { child, output } = startProcess("unshare", [...unshare, ...flags, "--cluster.listen-address="]);
  onEnd(() => child.kill("SIGKILL"));
  await ns.until(output, (said) => expect(said).toContain("Listening"));
  return async (...instances) => {
    const body = JSON.stringify(instances.map((instance) => ({ labels: { alertname: "DiskAlmostFull", instance } })));
    const headers = { "content-type": "application/json" };
    await ns.until(async () => (await fetch(`http://${address}/api/v2/alerts`, { method: "POST", headers, body })).ok);
  };
}

test("each alert starts the runbook once; a failure pages and mails; a later success resolves the incident", async ({
  ns,
}) => {
  const compacted = [];
  // The second store that is asked fails.
  const store = async () => {
    const url = await ns.serve((request, response) =>
      response.writeHead(compacted.push(request.headers.host) === 2 ? 500 : 200).end(),
    );
    return new URL(url).host;
  };
  const stores = await Promise.all([store(), store(), store()]);
  await ns.apply(example("errand"));
  const server = await startServer(kubeconfig, ["--senders", senders.path, "--namespaces", ns.name]);
  onEnd(() => server.child.kill("SIGKILL"));
  const fire = await startAlertmanager(ns, `${server.url}/hooks/alerts/${ns.name}/compact`);
  const actions = () => pager.accepted.map(({ event_action }) => event_action);

  await fire(stores[0], stores[1]);
  await ns.until(() => actions().includes("trigger") && smtp.mails().length > 0);
  await ns.until(server.output, (log) => /"Started":2/.test(log) && /"Duplicate":2/.test(log));
  expect(compacted.toSorted()).toEqual(stores.slice(0, 2).sort());

  await fire(stores[2]);
  await ns.until(() => actions().slice(actions().indexOf("trigger")).includes("resolve"));
  await ns.until(server.output, (log) => /"Duplicate":3/.test(log));
  const phases = (await ns.runsOf("compact")).map(({ status }) => status.phase);
  expect([phases.sort(), compacted.length]).toEqual([["Failed", "Succeeded", "Succeeded"], 3]);
  // The first success resolves whatever an earlier install may have left open.
  expect(actions().join()).toMatch(/^(resolve,)?trigger,resolve$/);
  expect(new Set(pager.accepted.map(({ dedup_key }) => dedup_key)).size).toBe(1);
  expect(smtp.mails().map(({ to, headers }) => [to, headers.subject])).toEqual([
    [["storage@example.com"], `Errand ${ns.name}/compact: Failed in step compact`],
  ]);
});

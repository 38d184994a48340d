import { mkdtemp, rm, writeFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { tmpdir } from "node:os";
import { afterAll, expect } from "vitest";
import { errand, shell, useOperator } from "../support/index.js";
import { certificate, httpProxy, listenUntil, socksProxy } from "../support/network.js";

const folder = await mkdtemp(`${tmpdir()}/errand-proxy-`);
afterAll(() => rm(folder, { recursive: true }));

const [hooksCa, collectorCa] = [await certificate("hooks"), await certificate("collector")];
const received = new Set();
const receive = (request, response) => {
  received.add(request.headers.host.replace(/:\d+$/, "") + request.url);
  request.resume().on("end", () => response.end());
};
const secure = async (ca, host) => {
  const { cert, key } = await certificate(host, ca, [host]);
  return `https://${host}:${await listenUntil(afterAll, https.createServer({ cert, key }, receive))}`;
};
const plainPort = await listenUntil(afterAll, http.createServer(receive));
const channels = {
  secure: { url: `${await secure(hooksCa, "hooks.invalid")}/secure` },
  plain: { url: `http://hooks.invalid:${plainPort}/plain?a=b` },
  local: { url: `http://127.0.0.1:${plainPort}/local` },
};
await writeFile(`${folder}/channels`, JSON.stringify(channels));
await writeFile(`${folder}/hooks.crt`, hooksCa.cert);
await writeFile(`${folder}/collector.crt`, collectorCa.cert);

const [forSecure, forPlain] = [await socksProxy(afterAll), await httpProxy(afterAll)];
const { test, operator } = useOperator({
  args: ["--channels", `${folder}/channels`],
  env: {
    HTTPS_PROXY: `socks5://127.0.0.1:${forSecure.port}`,
    HTTP_PROXY: `http://errand:s3cret@127.0.0.1:${forPlain.port}`,
    NODE_EXTRA_CA_CERTS: `${folder}/hooks.crt`,
    OTEL_EXPORTER_OTLP_ENDPOINT: await secure(collectorCa, "collector.invalid"),
    OTEL_EXPORTER_OTLP_CERTIFICATE: `${folder}/collector.crt`,
    OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `http://collector.invalid:${plainPort}/metrics`,
    OTEL_METRIC_EXPORT_INTERVAL: "1000",
    OTEL_EXPORTER_OTLP_PROTOCOL: "",
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "",
    OTEL_EXPORTER_OTLP_TIMEOUT: "",
    OTEL_EXPORTER_OTLP_COMPRESSION: "",
    OTEL_EXPORTER_OTLP_CLIENT_KEY: "",
    OTEL_BSP_MAX_QUEUE_SIZE: "",
  },
});

test("notifications and OTLP follow the proxy variables, and empty variables count as unset", async ({ ns }) => {
  const notify = Object.keys(channels).map((channel) => ({ channel, events: ["Succeeded"] }));
  await ns.apply(errand("backup", { notify, template: shell("true") }));
  await ns.run("backup");
  await ns.until(
    () => [...received].sort(),
    (seen) =>
      expect(seen).toEqual([
        "127.0.0.1/local",
        "collector.invalid/metrics",
        "collector.invalid/v1/traces",
        "hooks.invalid/plain?a=b",
        "hooks.invalid/secure",
      ]),
  );
  expect([...new Set(forPlain.asked)].sort()).toEqual([
    `POST http://collector.invalid:${plainPort}/metrics errand:s3cret`,
    `POST ${channels.plain.url} errand:s3cret`,
  ]);
  expect(await operator.log()).not.toContain("s3cret");
});

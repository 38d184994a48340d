import { readFileSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { afterAll, beforeAll } from "vitest";
import { Database } from "../support/database.js";
import { errand, repositoryRoot, shell, startProcess, useOperator } from "../support/index.js";
import { freePort } from "../support/metrics.js";
import { prometheusProgram } from "../support/prometheus.js";

const port = await freePort();
// Some metrics exist only with policies, or with an archive.
const env = { ERRAND_POLICIES: "on" };
const database = new Database();
afterAll(() => database.remove());
beforeAll(async () => {
  await database.start();
  Object.assign(env, database.env);
});
const { test } = useOperator({ args: ["--http-port", String(port)], env });

const chartFile = (name) => readFileSync(`${repositoryRoot}chart/files/${name}`, "utf8");

test("every query of the dashboard and every metric of the alerts finds data in a real Prometheus", async ({ ns }) => {
  const [folder, webPort] = [await mkdtemp(`${tmpdir()}/errand-prometheus-`), await freePort()];
  const job = { job_name: "errand", scrape_interval: "500ms", static_configs: [{ targets: [`127.0.0.1:${port}`] }] };
  await writeFile(`${folder}/prometheus.yml`, JSON.stringify({ scrape_configs: [job] }));
  const flags = [
    `--config.file=prometheus.yml`,
    `--storage.tsdb.path=data`,
    `--web.listen-address=127.0.0.1:${webPort}`,
  ];
  const prometheus = startProcess(await prometheusProgram("prometheus"), flags, { cwd: folder });
  try {
    const triggers = { once: {}, schedule: { cron: ["@yearly"] } };
    await ns.apply(errand("backup", { triggers, overdueAfter: "1d", template: shell("true") }));
    const { panels, templating } = JSON.parse(chartFile("dashboard.json"));
    const queries = [
      ...panels.flatMap(({ targets }) => targets.map(({ expr }) => expr)),
      /label_values\((.*), namespace\)/.exec(templating.list[1].query)[1],
      ...chartFile("alerts.yaml").match(/errand_\w+/g),
    ];
    for (const template of queries) {
      const query = template.replaceAll("$namespace", ns.name).replaceAll("$__rate_interval", "5m");
      const url = `http://127.0.0.1:${webPort}/api/v1/query?${new URLSearchParams({ query })}`;
      await ns.until(
        async () => ({ query, ...(await (await fetch(url)).json()) }),
        ({ data }) => data.result.length > 0,
      );
    }
  } finally {
    prometheus.child.kill("SIGKILL");
    await prometheus.exited;
    await rm(folder, { recursive: true });
  }
});

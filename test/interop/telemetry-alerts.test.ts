import { readFileSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { outputOf, repositoryRoot } from "../support/index.js";
import { prometheusProgram } from "../support/prometheus.js";

const rules = `${repositoryRoot}chart/files/alerts.yaml`;
const backup = '{kind="Errand",namespace="shop",name="backup"}';
const [zero, one, rising] = ["0x30", "1x30", "0+1x30"];

/** Half an hour of series, a minute apart, in which nothing is wrong. */
const healthy = {
  'errand_leader{pod="a"}': one,
  'errand_leader{pod="b"}': zero,
  'errand_serving{dialect="errand",namespace="shop"}': "0 1x29",
  'errand_reconcile_errors_total{dialect="errand"}': "0 1x29",
  'errand_api_requests_total{code="200"}': "0+30x30",
  'errand_api_requests_total{code="409"}': "0+30x30",
  'errand_api_requests_total{code="503"}': rising,
  'errand_notifications_total{result="dropped"}': zero,
  errand_archive_backlog: one,
  'errand_archive_runs_total{result="stored"}': rising,
  'errand_archive_runs_total{result="dropped"}': zero,
  [`errand_overdue${backup}`]: zero,
  [`errand_stalled${backup}`]: zero,
  [`errand_last_run_failed${backup}`]: zero,
  [`errand_missed_slots${backup}`]: "5x30",
};

const faults = {
  ErrandOperatorDown: { 'errand_leader{pod="a"}': "1x10 stale" },
  ErrandNotServing: { 'errand_serving{dialect="errand",namespace="shop"}': "1x10 0x19" },
  ErrandOperatorFailing: { 'errand_reconcile_errors_total{dialect="errand"}': rising },
  ErrandApiErrors: { 'errand_api_requests_total{code="0"}': "0+30x30" },
  ErrandNotificationsDropped: { 'errand_notifications_total{result="dropped"}': "0x20 1x9" },
  ErrandOverdue: { [`errand_overdue${backup}`]: one },
  ErrandStalled: { [`errand_stalled${backup}`]: one, [`errand_last_run_failed${backup}`]: one },
  ErrandRunFailed: { [`errand_last_run_failed${backup}`]: one },
  ErrandSlotsMissed: { [`errand_missed_slots${backup}`]: "5x20 6x9" },
  ErrandPoliciesUnreadable: { errand_policies_readable: "1x10 0x19" },
  ErrandArchiveBehind: { 'errand_archive_runs_total{result="stored"}': one },
  ErrandArchiveDropped: { 'errand_archive_runs_total{result="dropped"}': "0x20 1x9" },
};

test("promtool finds that each alert fires for its own fault alone, and none without one", async () => {
  const alerts = parse(readFileSync(rules, "utf8")).groups.flatMap((group) => group.rules.map(({ alert }) => alert));
  expect(Object.keys(faults)).toEqual(alerts);

  const tests = [...Object.entries(faults), ["", {}]].map(([alert, series]) => ({
    interval: "1m",
    input_series: Object.entries({ ...healthy, ...series }).map(([name, values]) => ({ series: name, values })),
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: "30m",
        exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
      },
    ],
  }));
  const folder = await mkdtemp(`${tmpdir()}/errand-alerts-`);
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(`${folder}/tests.yaml`, JSON.stringify({ rule_files: [rules], tests }));
  const promtool = await prometheusProgram("promtool");
  expect(await outputOf(promtool, ["check", "rules", "--lint-fatal", rules])).toContain("SUCCESS");
  expect(await outputOf(promtool, ["test", "rules", `${folder}/tests.yaml`])).toContain("SUCCESS");
});

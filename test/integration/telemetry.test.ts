import { buffer } from "node:stream/consumers";
import { afterAll, expect, onTestFinished } from "vitest";
import { VERSION } from "../../src/model/version.js";
import { serve } from "../support/hold.js";
import { errand, shell, startErrand, useOperator } from "../support/index.js";
import { keptnTask, shellDefinition, taskLog, untilTaskEnded } from "../support/keptn.js";
import { freePort, scrape, untilValues, valuesOf } from "../support/metrics.js";

const pushed = [];
const collector = await serve(async (request, response) => {
  pushed.push({ path: request.url, type: request.headers["content-type"], body: await buffer(request) });
  response.end();
});
afterAll(() => collector.close());

const port = await freePort();
const { test, operator } = useOperator({
  dialects: ["keptn"],
  args: ["--http-port", String(port)],
  env: {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: "http/json",
    OTEL_METRIC_EXPORT_INTERVAL: "1000",
  },
});

const spansOf = (traceId) =>
  pushed
    .filter(({ path }) => path === "/v1/traces")
    .flatMap(({ body }) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans)
    .filter((span) => span.traceId === traceId);

/** The spans of the trace that a pod was given, once the run's own has come. */
async function traceOf(ns, traceparent) {
  const [, traceId, spanId] = traceparent.trim().split("-");
  const read = () => spansOf(traceId);
  const spans = await ns.until(read, (found) => found.length === 3);
  const attempt = spans.find((span) => span.spanId === spanId);
  return { attempt, run: spans.find((span) => span.spanId === attempt.parentSpanId) };
}

test.concurrent("a Keptn task continues the trace in its context", async ({ ns }) => {
  const [traceId, parentSpanId] = ["1".repeat(32), "2".repeat(16)];
  const context = { appName: "shop", metadata: { traceparent: `00-${traceId}-${parentSpanId}-01`, commit: "abc" } };
  await ns.apply(shellDefinition("print", 'echo "$TRACEPARENT"'), keptnTask("check", "print", { context }));
  const { run } = await traceOf(ns, await taskLog(ns, await untilTaskEnded(ns, "check")));
  expect(run).toMatchObject({ name: "check", traceId, parentSpanId, kind: 5, status: { code: 1 } });
  expect(Object.fromEntries(run.attributes.map(({ key, value }) => [key, value.stringValue]))).toMatchObject({
    commit: "abc",
    "keptn.deployment.app.name": "shop",
  });
});

test.concurrent("a grandchild's task is in its first caller's trace, below each run above it", async ({ ns }) => {
  const calling = (name) => ({ steps: [{ name: "call", errand: { name } }] });
  await ns.apply(
    errand("bottom", { template: shell('echo "$TRACEPARENT"') }),
    errand("middle", calling("bottom")),
    errand("top", calling("middle")),
  );
  const childOf = ({ status }) => ns.get("ErrandRun", status.steps[0].attempts[0].name);
  const grandchild = await childOf(await childOf(await ns.run("top")));
  const [, traceId, spanId] = (await ns.logsOf(grandchild)).split("-");
  const namesUpFrom = (id) => {
    const span = spansOf(traceId).find((each) => each.spanId === id);
    return span ? [span.name, ...namesUpFrom(span.parentSpanId)] : [];
  };
  const names = await ns.until(
    () => namesUpFrom(spanId),
    (found) => found.includes("top"),
  );
  expect(names.filter((name) => ["bottom", "middle", "top"].includes(name))).toEqual(["bottom", "middle", "top"]);
});

test.concurrent("a secret parameter is in no span and no metric, even of a run that fails", async ({ ns }) => {
  const parameters = [{ name: "TOKEN", type: "secret" }];
  await ns.apply(errand("restore", { parameters, template: shell('echo "$TRACEPARENT"; exit 1') }));
  await ns.untilCondition("restore", "Ready");
  const options = { env: { KUBECONFIG: ns.cluster.kubeconfig }, input: "hunter2" };
  const { stdout } = await startErrand(["run", "restore", "--parameter-file", "TOKEN=-", "-n", ns.name], options)
    .exited;
  await traceOf(ns, await ns.logsOf(await ns.untilFinished(stdout.trim())));
  expect(pushed.map(({ body }) => body).join() + JSON.stringify(await scrape(port))).not.toMatch(/hunter2|aHVudGVyM/);
});

test("runs are counted and pushed, while gauges and traces outlast a restart", async ({ ns }) => {
  const values = async (metric, labels?) => valuesOf(await scrape(port), metric, { namespace: ns.name, ...labels });
  const untilOne = (metric, labels?) => untilValues(port, metric, { namespace: ns.name, ...labels }, [1]);
  const hold = await ns.hold();
  await ns.apply(errand("quick", { triggers: { once: {} }, template: shell("true") }));
  await ns.apply(errand("slow", { template: shell(`echo "$TRACEPARENT"; ${hold.script}; exit 3`) }));
  const slow = await ns.start("slow");
  await ns.until(() => hold.waiting === 1);
  const queued = await ns.start("slow");
  await ns.untilCondition("quick", "Ready");
  await ns.untilPhase(queued, "Queued");

  const succeededAt = Date.parse((await ns.get("Errand", "quick")).status.lastSuccessTime) / 1000;
  await untilOne("errand_runs_total", { outcome: "Succeeded", cause: "Once" });
  await Promise.all([untilOne("errand_active_runs"), untilOne("errand_queued_runs")]);
  const isPushed = ({ type, body }) =>
    type === "application/x-protobuf" &&
    ["errand.runs", "errand.queued_runs", ns.name].every((name) => body.includes(name));
  await ns.until(() => pushed.some(isPushed));

  await ns.delete("ErrandRun", queued);
  await ns.untilGone("ErrandRun", queued);
  await operator.restart();
  await ns.until(
    () => values("errand_last_success_timestamp_seconds", { name: "quick" }),
    (found) => expect(found).toEqual([succeededAt]),
  );
  hold.open();
  const { run, attempt } = await traceOf(ns, await ns.logsOf(await ns.untilFinished(slow)));
  expect([run.name, run.parentSpanId, run.status.code, attempt.name]).toEqual(["slow", undefined, 2, "attempt"]);
  await untilOne("errand_runs_total");

  await ns.delete("Errand", "quick");
  await ns.until(async () => (await values("errand_stalled", { name: "quick" })).length === 0);
});

test("errand version and the build metric name the operator's release", async ({ ns }) => {
  const namespace = operator.systemNamespace;
  const { stdout, stderr } = await startErrand(["version", "-n", namespace, "-o", "json"], {
    env: { KUBECONFIG: ns.cluster.kubeconfig },
  }).exited;
  const operators = [{ namespace, version: VERSION }];
  expect([JSON.parse(stdout), stderr]).toEqual([{ client: VERSION, operators, warnings: [] }, ""]);
  expect((await ns.cli("--version")).stdout).toBe(`${VERSION}\n`);
  expect(valuesOf(await scrape(port), "errand_build_info", { version: VERSION })).toEqual([1]);
});

test("a standby says that it does not lead, and nothing about the cluster", async ({ ns }) => {
  const standbyPort = await freePort();
  const standby = await operator.addReplica({ args: ["--http-port", String(standbyPort)] });
  onTestFinished(() => standby.signal("SIGKILL"));
  const scraped = await ns.until(() => scrape(standbyPort));
  const statusOf = async (path) => (await fetch(`http://127.0.0.1:${standbyPort}${path}`)).status;
  expect(await Promise.all(["/healthz", "/readyz?verbose", "/other"].map(statusOf))).toEqual([200, 200, 404]);
  expect([valuesOf(scraped, "errand_leader"), valuesOf(scraped, "errand_work_queue_depth")]).toEqual([[0], []]);
});

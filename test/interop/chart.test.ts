/** What the chart renders and what Helm does with it. test/e2e/chart.test.ts runs its pods. */
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { admissionFiles, crdFiles, valuesSchema } from "../../scripts/chart.js";
import { helm, renderChart } from "../support/helm.js";
import { type Json, repositoryRoot } from "../support/index.js";

const read = (path: string): string => readFileSync(repositoryRoot + path, "utf8");
const ofKind = (objects: Json[], kind: string): Json[] => objects.filter((object) => object.kind === kind);
const operatorIn = (objects: Json[]): Json => ofKind(objects, "Deployment")[0].spec.template.spec.containers[0];

test("the generated files are current", () => {
  const names = readdirSync(`${repositoryRoot}chart/files/crds`, { recursive: true, encoding: "utf8" });
  const paths = names.filter((name) => name.endsWith(".yaml")).map((name) => `chart/files/crds/${name}`);
  expect(Object.fromEntries(paths.map((path) => [path, read(path)])), "run `npm run generate`").toEqual(crdFiles);
  for (const [path, text] of Object.entries(admissionFiles)) expect(read(path)).toBe(text);
  expect(JSON.parse(read("chart/values.schema.json")), "run `npm run generate`").toEqual(valuesSchema());
});

test.concurrent("the chart passes helm lint and has the package's version", async () => {
  expect(await helm(["lint", "--strict", "chart"])).toMatchObject({ code: 0 });
  const { version } = JSON.parse(read("package.json"));
  expect(operatorIn(await renderChart({})).image).toBe(`errand:${version}`);
});

test.concurrent.each<[Json, string]>([
  [{ dialect: ["quarks"] }, "'dialect' not allowed"],
  [{ dialects: ["argo"] }, "/dialects/0"],
  [{ namespaces: ["a,b"] }, "/namespaces/0"],
  [{ channels: { oncall: { url: "http://hook" } }, channelsSecret: "mine" }, "not both"],
  [{ leaseDuration: "15" }, "/leaseDuration"],
])("the values %j are refused", async (values, message) => {
  await expect(renderChart(values)).rejects.toThrow(message);
});

const digest = `sha256:${"0".repeat(64)}`;

test.concurrent.each<[Json, string]>([
  [{ tag: 20270101 }, "team/errand:20270101"],
  [{ tag: "v2", digest }, `team/errand@${digest}`],
])("the image %j serves both operator and collector", async (image, want) => {
  const operator = operatorIn(await renderChart({ image: { repository: "team/errand", ...image } }));
  expect(operator.image).toBe(want);
  expect(operator.args).toContain(`--collector-image=${want}`);
});

test.concurrent("with named namespaces, nothing need be cluster-scoped", async () => {
  const objects = await renderChart({ namespaces: ["a", "b"], crds: { install: false }, rbac: { aggregate: false } });
  expect(new Set(objects.map(({ metadata }) => metadata.namespace))).toEqual(new Set(["a", "b", "errand-system"]));
});

const confined = { namespaces: ["a"], crds: { install: false }, rbac: { aggregate: false } };

test.concurrent.each<[string, Json, policies: boolean, admission: string]>([
  ["the defaults", {}, true, "names"],
  ["named namespaces", { namespaces: ["a"] }, true, "names"],
  ["nothing cluster-scoped", confined, false, "none"],
  ["both asked for", { ...confined, policies: { enabled: true }, admissionPolicy: { names: true } }, true, "names"],
  ["both off", { policies: { enabled: false }, admissionPolicy: { names: false } }, false, "none"],
  ["roles of your own", { rbac: { create: false } }, false, "names"],
  ["the verbs", { admissionPolicy: { enabled: true, names: false } }, true, "verbs"],
])("policies and the admission policy with %s", async (_name, values, policies, admission) => {
  const objects = await renderChart(values);
  expect(operatorIn(objects).args).toContain(`--policies=${policies ? "on" : "off"}`);
  expect(JSON.stringify(objects.flatMap(({ rules }) => rules ?? [])).includes("errandpolicies/status")).toBe(policies);
  const rules = JSON.stringify(ofKind(objects, "ValidatingAdmissionPolicy"));
  expect(rules.includes("verb start") ? "verbs" : rules.includes("no approvals") ? "names" : "none").toBe(admission);
});

test.concurrent("sets are off by default, and no aggregated role has them", async () => {
  const naming = async (values: Json): Promise<Json[]> =>
    (await renderChart(values)).filter((object) => JSON.stringify(object).includes("errandsets"));
  expect(await naming({})).toEqual([]);
  const objects = await naming({ sets: { enabled: true } });
  expect(ofKind(objects, "ClusterRole").map(({ metadata }) => metadata.name)).toEqual([
    expect.stringMatching(/:cluster$/),
  ]);
});

test.concurrent("two installs share no object but the CRDs", async () => {
  const values = {
    namespaces: ["a"],
    dialects: ["quarks", "keptn"],
    keptn: { namespace: "shared" },
    admissionPolicy: { enabled: true },
  };
  const [one, two] = await Promise.all(
    ["one", "two"].map(async (namespace) =>
      (await renderChart(values, namespace)).map(
        ({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`,
      ),
    ),
  );
  expect(one.filter((name) => two.includes(name) && !name.startsWith("CustomResourceDefinition"))).toEqual([]);
});

test.concurrent("a dialect that is off is granted nothing, and no rule has a wildcard", async () => {
  const rulesFor = async (dialects: string[]): Promise<string> =>
    JSON.stringify((await renderChart({ dialects })).flatMap(({ rules }) => rules ?? []));
  expect(await rulesFor([])).not.toMatch(/quarks|keptn|furiko/);
  expect(await rulesFor(["quarks", "keptn", "furiko"])).not.toContain("*");
});

test.concurrent("the operator may own a QuarksJob's Jobs where owner permissions are enforced", async () => {
  const rules = (await renderChart({ dialects: ["quarks"] })).flatMap(({ rules }) => rules ?? []);
  expect(rules.find(({ resources }) => resources?.includes("quarksjobs/finalizers")).verbs).toEqual(["update"]);
});

test.concurrent("channels and OTLP headers appear only in a Secret", async () => {
  const channels = { oncall: { url: "http://hook/s3cret", headers: { authorization: "s3cret" } } };
  const objects = await renderChart({ channels, otlp: { endpoint: "http://otlp", headers: { key: "s3cret" } } });
  expect(JSON.stringify(objects)).not.toContain("s3cret");
  expect(parse(atob(ofKind(objects, "Secret")[0].data["channels.yaml"]))).toEqual(channels);
});

test.concurrent("or in Secrets of your own", async () => {
  const objects = await renderChart({ channelsSecret: "hooks", otlp: { headersSecret: "tokens" } });
  expect(ofKind(objects, "Secret")).toEqual([]);
  expect(ofKind(objects, "Deployment")[0].spec.template.spec.volumes[0].secret.secretName).toBe("hooks");
  expect(operatorIn(objects).env[0].valueFrom.secretKeyRef.name).toBe("tokens");
});

test.concurrent("the alerts and the dashboard arrive whole, and the ServiceMonitor finds the Service", async () => {
  const on = { enabled: true, labels: { release: "prometheus" } };
  const objects = await renderChart({ serviceMonitor: on, prometheusRule: on, dashboard: on });
  const [[monitor], [rule], [dashboard], [service]] = ["ServiceMonitor", "PrometheusRule", "ConfigMap", "Service"].map(
    (kind) => ofKind(objects, kind),
  );
  for (const { metadata } of [monitor, rule, dashboard]) expect(metadata.labels).toMatchObject(on.labels);
  expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
  expect(monitor.spec.endpoints).toMatchObject([{ port: service.spec.ports[0].name, honorLabels: true }]);
  expect(dashboard.data["errand.json"]).toBe(read("chart/files/dashboard.json"));
  const alerts = parse(read("chart/files/alerts.yaml"));
  alerts.groups[0].rules[0].expr = 'absent(errand_leader{namespace="errand-system"} == 1)';
  expect(rule.spec).toEqual(alerts);
});

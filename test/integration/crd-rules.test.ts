/** Each rule of the native CRDs, on the API server and in the zod schemas that check manifests offline. */
import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { errandCrds } from "../../src/api/errand/crds.js";
import { errandRunSpec } from "../../src/api/errand/run-spec.js";
import { errandSpec } from "../../src/api/errand/spec.js";
import { Objects, sharedCluster, shell, until } from "../support/index.js";

const cluster = await sharedCluster();
const ns = new Objects(cluster, `crd-rules-${randomUUID()}`);
const DRY_RUN = "dryRun=All&fieldValidation=Strict";

const manifest = (kind, spec, name = "tried") => ({ apiVersion: "errand.dev/v1", kind, metadata: { name }, spec });
const dryRun = async (kind, spec) =>
  cluster.request("POST", `${await cluster.pathOf(kind, ns.name)}?${DRY_RUN}`, manifest(kind, spec));

const template = shell("true");
const job = { template: undefined, jobTemplate: { spec: { template } } };
const script = (fields) => ({ template: undefined, script: { runtime: "shell", ...fields } });
const schedule = (fields) => ({ triggers: { schedule: { cron: ["@daily"], ...fields } } });
const output = (fields) => ({ outputs: [{ secret: "a", ...fields }] });
const parameter = (fields) => ({ parameters: [{ name: "P", ...fields }] });
const times = (length, make = (n) => n) => Array.from({ length }, (_, n) => make(n));
const mapOf = (length, value) => Object.fromEntries(times(length, (n) => [`p${n}`, value]));

beforeAll(async () => {
  await ns.apply(...errandCrds(), { apiVersion: "v1", kind: "Namespace", metadata: { name: ns.name } });
  await until(() => dryRun("Errand", { template }));
  await until(() => dryRun("ErrandRun", { errand: "a" }));
});
afterAll(() => ns.delete("Namespace", ns.name));

async function expectAccepted(kind, schema, spec) {
  const stored = await dryRun(kind, spec);
  // The types promise the operator what zod's defaults give.
  expect(stored.spec).toEqual(schema.parse(spec));
}

async function expectRefused(kind, schema, spec, message) {
  const refusal = await dryRun(kind, spec).then(() => "accepted", String);
  expect(refusal).toContain(message);
  // Both must name the same field. A rule of our own must also begin with the same words.
  const isSame = ({ path, keys = [], code, message: words }) => {
    const field = ["spec", ...path, ...keys].join(".");
    const isOwnRule = code === "custom" && message !== "Duplicate value";
    const isNamed = refusal.replace(/\[(\w+)\]/g, ".$1").includes(field);
    return isNamed && (!isOwnRule || refusal.includes(words.split(";")[0]));
  };
  const issues = schema.safeParse(spec).error?.issues ?? [];
  expect(issues.some(isSame), `${refusal}\n${JSON.stringify(issues)}`).toBe(true);
}

describe.concurrent("Errand", () => {
  test.each([
    ["a template alone", {}],
    ["empty triggers", { triggers: { once: {}, onChange: {}, schedule: { cron: ["H 3 * * *"] } } }],
    ["a jobTemplate with the default retry", { ...job, retry: { maxAttempts: 1, backoff: 2 }, outputs: [] }],
    ["a script from a URL", script({ url: "https://example.com/a?b=$c", sha256: "aB".repeat(32) })],
    ["a script at its limit", script({ source: "é".repeat(65536), env: [{ name: "A", value: "b" }] })],
    ["unquoted defaults", { parameters: [3, true, "x", ["a"]].map((value, n) => ({ name: `P${n}`, default: value })) }],
    ["unquoted values", { ...parameter({ type: "choice", values: [1, "a"] }), parallel: { matrix: { node: [18] } } }],
    ["1,000 keys, twice each", { parallel: { keys: times(1000) }, retry: { maxAttempts: 2, backoff: 1.5 } }],
    ["1,000 combinations", { parallel: { matrix: mapOf(3, times(10)) }, retry: { maxAttempts: 2 } }],
    ["equal bounds", schedule({ notBefore: "2027-01-01T02:00:00+02:00", notAfter: "2027-01-01T00:00:00.000Z" })],
    ["a full output", output({ file: ".env", versions: 5, type: "kubernetes.io/tls", labels: { "a.io/b": "" } })],
    [
      "every list at its limit",
      {
        triggers: { onChange: { also: times(256, (n) => ({ secret: `${"s".repeat(250)}${n}` })) } },
        parameters: times(100, (n) => ({ name: `P${n}` })),
        outputs: times(32, (n) => ({ secret: `s${n}`, labels: mapOf(32, "v"), annotations: mapOf(32, "v") })),
      },
    ],
  ])("accepts %s", (_name, fields) => expectAccepted("Errand", errandSpec, { template, ...fields }));

  test.each([
    [{ template: undefined }, "exactly one of template, jobTemplate, script, restart and steps"],
    [{ ...job, template }, "exactly one of template, jobTemplate, script, restart and steps"],
    [{ retries: 3 }, 'unknown field "spec.retries"'],
    ...[{ maxAttempts: 2 }, { delay: "1s" }, { backoff: 3 }, { maxDelay: "1m" }, { exceptExitCodes: [1] }].map(
      (retry) => [{ ...job, retry }, "set jobTemplate.spec.backoffLimit"],
    ),
    [{ ...job, parallel: { count: 2 } }, "parallel does not apply to jobTemplate"],
    [{ ...job, ...output() }, "outputs cannot be collected from jobTemplate"],
    [{ parallel: { count: 2 }, ...output() }, "outputs cannot be collected with parallel"],
    [{ outputs: [{ secret: "a" }, { configMap: "a" }] }, "two outputs have the same name"],
    [{ outputs: [{}] }, "exactly one of secret and configMap"],
    [output({ type: "kubernetes.io/service-account-token" }), "cannot be a service-account token"],
    [{ outputs: [{ configMap: "a", type: "kubernetes.io/tls" }] }, "a ConfigMap has no type"],
    [output({ secret: "../a" }), "must be a Kubernetes name"],
    [output({ secret: "a".repeat(241), versions: 1 }), "leave room for -v<N>"],
    [output({ file: ".." }), "must be a plain file name"],
    [output({ file: "a/b" }), "must be a plain file name"],
    [output({ labels: { a: "b c" } }), "must be a label value"],
    [output({ annotations: { "a b": "c" } }), "each key must look like"],
    [{ parameters: [{ name: "P" }, { name: "P" }] }, "Duplicate value"],
    [parameter({ name: "ERRAND_RUN" }), "set by the operator"],
    [parameter({ name: "TRACEPARENT" }), "set by the operator"],
    [parameter({ name: "a-b" }), "an environment variable's name"],
    [parameter({ type: "choice" }), "values goes with type choice"],
    [parameter({ values: ["a"] }), "values goes with type choice"],
    [{ parameters: times(101, (n) => ({ name: `P${n}` })) }, "at most 100 items"],
    [{ parallel: {} }, "exactly one of count, keys and matrix"],
    [{ parallel: { count: 1001 } }, "less than or equal to 1000"],
    [{ parallel: { keys: times(1001) } }, "at most 1000 items"],
    [{ parallel: { keys: ["a", "a"] } }, "Duplicate value"],
    [{ parallel: { keys: ["a\0"] } }, "should match"],
    [{ parallel: { matrix: { python: [3.1] } } }, "must be of type integer,string"],
    [{ parallel: { matrix: { a: times(7), b: times(11), c: times(13) } } }, "more than 1000 combinations"],
    [{ parallel: { matrix: mapOf(10, times(100)) } }, "more than 1000 combinations"],
    [{ parallel: { matrix: { os: [1], OS: [1] } } }, "differ only in case"],
    [{ parallel: { matrix: { "a-b": [1] } } }, "each name becomes ERRAND_MATRIX_"],
    ...[{ count: 667 }, { keys: times(667) }, { matrix: { a: times(23), b: times(29) } }].map((parallel) => [
      { parallel, retry: { maxAttempts: 3 } },
      "at most 2000 attempts a run",
    ]),
    [{ retry: { onExitCodes: [75] } }, "set maxAttempts to 2 or more"],
    [{ retry: { maxAttempts: 2, onExitCodes: [75], exceptExitCodes: [1] } }, "only one of onExitCodes"],
    [{ retry: { maxAttempts: 2, outOfMemory: { max: "8GB" } } }, "must be a size"],
    [{ concurrency: { locks: ["db-$(a b)"] } }, "must be a Kubernetes name"],
    [{ retry: { maxAttempts: 51 } }, "less than or equal to 50"],
    [{ retry: { delay: "5 minutes" } }, "must be a duration such as"],
    [{ timeouts: { run: "0s" } }, "must be longer than zero"],
    [{ concurrency: { locks: ["a", "a"] } }, "Duplicate value"],
    [{ triggers: { onChange: { also: [{ secret: "a", configMap: "b" }] } } }, "exactly one of secret and configMap"],
    [{ triggers: { onChange: { also: times(257, (n) => ({ secret: `s${n}` })) } } }, "at most 256 items"],
    [schedule({ cron: [] }), "at least 1 items"],
    [schedule({ notBefore: "2027-01-02T00:00:00Z", notAfter: "2027-01-01T00:00:00Z" }), "later than notAfter"],
    [schedule({ notAfter: "2027-02-30T00:00:00Z" }), "date-time"],
    [script({}), "exactly one of source, configMap and url"],
    [script({ source: "true", sha256: "0".repeat(64) }), "sha256 checks a download"],
    [script({ url: "file:///a" }), "must be an http:// or https:// URL"],
    [script({ url: "http://example.com", sha256: "abc" }), "64 hexadecimal digits"],
    [script({ source: "é".repeat(65537) }), "at most 128 KiB; put a longer script in a ConfigMap"],
  ])("refuses row %#: $1", (fields, message) => expectRefused("Errand", errandSpec, { template, ...fields }, message));
});

describe.concurrent("ErrandRun", () => {
  test("accepts parameters at their limits", () =>
    expectAccepted("ErrandRun", errandRunSpec, { errand: "a", parameters: mapOf(8, "x".repeat(32768)) }));

  test.each([
    [{ errand: undefined }, "spec.errand: Required"],
    [{ parameters: mapOf(101, "") }, "at most 100 items"],
    [{ parameters: { A: "é".repeat(16385) } }, "at most 32 KiB"],
    [{ parameters: mapOf(9, "x".repeat(32768)) }, "at most 256 KiB in all"],
    [{ parameters: { A: "a\0" } }, "must not contain a NUL"],
    [{ parameters: { ["A".repeat(64)]: "" } }, "at most 63 characters"],
    [{ parameters: { A: 3 } }, "must be of type string"],
    [{ startAfter: "2027-01-01T00:00:00,5Z" }, "spec.startAfter"],
  ])("refuses row %#: $1", (fields, message) =>
    expectRefused("ErrandRun", errandRunSpec, { errand: "a", ...fields }, message),
  );

  const optional = { parameters: { A: "1" }, startAfter: "2027-01-01T00:00:00Z", requestedBy: "ana", note: "n" };
  const edit = async (name, spec) =>
    cluster.request(
      "PATCH",
      `${await cluster.pathOf("ErrandRun", ns.name)}/${name}?${DRY_RUN}`,
      { spec },
      {
        "content-type": "application/merge-patch+json",
      },
    );

  beforeAll(async () => {
    await ns.create(manifest("ErrandRun", { errand: "a" }, "bare"));
    await ns.create(manifest("ErrandRun", { errand: "a", ...optional }, "full"));
    await ns.create(manifest("ErrandRun", { errand: "a", cancel: true }, "canceled"));
  });

  test.each([
    ["errand", "b"],
    ["parameters", { A: "2" }],
    ["parameters", { B: "1" }],
    ["startAfter", "2028-01-01T00:00:00Z"],
    ["requestedBy", "bo"],
    ["note", "m"],
  ])("%s cannot become %j", async (field, value) => {
    await expect(edit("full", { [field]: value })).rejects.toThrow(`${field} cannot be changed`);
  });

  test.each(Object.entries(optional))("%s cannot be added or removed", async (field, value) => {
    await expect(edit("bare", { [field]: value })).rejects.toThrow(`${field} cannot be changed`);
    await expect(edit("full", { [field]: null })).rejects.toThrow(`${field} cannot be changed`);
  });

  test("cancel only goes to true, and the spec cannot be removed", async () => {
    expect((await edit("full", { cancel: true })).spec).toEqual({ errand: "a", ...optional, cancel: true });
    await expect(edit("canceled", { cancel: false })).rejects.toThrow("cancel cannot be undone");
    await expect(edit("canceled", { cancel: null })).rejects.toThrow("cancel cannot be undone");
    await expect(edit("canceled", null)).rejects.toThrow("spec: Required");
  });
});

test("a new object reads as not yet observed, and kubectl finds its columns", async () => {
  await ns.create(manifest("Errand", { template }, "nightly"));
  expect((await ns.get("Errand", "nightly")).status.observedGeneration).toBe(-1);
  await ns.create(manifest("ErrandRun", { errand: "nightly" }, "first"));
  expect((await ns.get("ErrandRun", "first")).status.observedGeneration).toBe(-1);
  const ready = { type: "Ready", status: "True", reason: "Valid", message: "fine", observedGeneration: 1 };
  const status = { conditions: [{ ...ready, lastTransitionTime: "2027-01-01T00:00:00Z" }], active: 2, queued: 3 };
  await ns.patch("Errand", "nightly/status", { status });
  expect((await cluster.kubectl(["get", "errand", "nightly", "-n", ns.name])).stdout).toContain("nightly");
  const { stdout } = await cluster.kubectl(["get", "errand-all", "-o", "wide", "-n", ns.name]);
  expect(stdout).toMatch(/NAME +READY +REASON +LAST RUN +LAST SUCCESS +NEXT +AGE +ACTIVE +QUEUED +MESSAGE/);
  expect(stdout).toMatch(/nightly +True +Valid +\d+s +2 +3 +fine/);
  expect(stdout).toMatch(/NAME +ERRAND +CAUSE +PHASE +REASON +STARTED +AGE +MESSAGE/);
});

describe.concurrent("steps", () => {
  const step = (name, fields = {}) => ({ name, template, ...fields });

  test("100 that each need all before them are within the API server's budget for rules", async () => {
    const names = times(100, (n) => `${"s".repeat(29)}${n}`);
    const source = "x".repeat(4000);
    const steps = names.map((name, n) => ({ name, needs: names.slice(0, n), script: { runtime: "shell", source } }));
    await expectAccepted("Errand", errandSpec, { steps, workspace: { size: "1.5Gi" } });
  });

  test.each([
    [{ steps: [step("a")], template }, "set exactly one of"],
    [{ steps: [step("a")], parallel: { count: 2 } }, "move parallel, outputs and results into the step"],
    [{ steps: [step("a"), step("a")] }, "Duplicate value"],
    [{ steps: [step("Load")] }, "must be a step's name"],
    [{ steps: [step("a", { if: "$(DONE)" })] }, "must be an environment variable's name"],
    [{ steps: [step("a", { results: ["ERRAND_X"] })] }, "are set by the operator"],
    [{ steps: [step("a", { ...job, results: ["R"] })] }, "results cannot be collected from jobTemplate"],
    [{ steps: [step("a", { parallel: { count: 2, keysFrom: "K" } })] }, "count, keys, matrix and keysFrom"],
    [{ template, workspace: { size: "10GB" } }, "must be a size such as"],
  ])("%j is refused", (spec, message) => expectRefused("Errand", errandSpec, spec, message));

  test("a need must name another step", () =>
    expect(dryRun("Errand", { steps: [step("a", { needs: ["b"] })] })).rejects.toThrow("needs must name other steps"));

  test("a run that resumes another has no parameters", () =>
    expectRefused("ErrandRun", errandRunSpec, { errand: "a", resume: "b", parameters: {} }, "remove parameters"));
});

// biome-ignore-all lint/suspicious/noTemplateCurlyInString: Furiko writes its variables that way
import { readdirSync, readFileSync } from "node:fs";
import { assert, constantFrom, property, tuple } from "fast-check";
import { describe, expect, test } from "vitest";
import { parseDocuments } from "../../check/documents.js";
import { inspect } from "../../check/inspect.js";
import { timetableOf } from "../../dialects/furiko/definition/timetable.js";
import { calendarOf } from "../../errand/definition/calendar.js";
import { convertAll } from "./conversion.js";

const NOW = Date.UTC(2030, 0);

function convert(objects, { namespace = "shop", cutover = undefined } = {}) {
  const text =
    typeof objects === "string"
      ? objects
      : [objects]
          .flat()
          .map((it) => JSON.stringify(it))
          .join("\n");
  const inspection = inspect([{ file: "f", documents: parseDocuments(text) }], namespace, NOW);
  const { converted, findings } = convertAll(inspection, cutover);
  const errors = [...inspection.findings, ...findings].filter(({ severity }) => severity === "error");
  const [{ errand = undefined, notes = [] } = {}] = converted;
  return { ...errand, notes: notes.join("\n"), errors: errors.map(({ message }) => message), converted };
}

const pod = (container = {}) => ({ spec: { containers: [{ name: "task", image: "busybox", ...container }] } });
const object =
  (apiVersion, kind) =>
  (spec, name = "task", more = {}) => ({ apiVersion, kind, metadata: { name }, spec, ...more });

describe("Job and CronJob", () => {
  const cronJob = (spec) =>
    object("batch/v1", "CronJob")({ schedule: "0 3 * * *", jobTemplate: { spec: { template: pod() } }, ...spec });

  test("every default that differs is written out, and the cutover is the first slot's bound", () => {
    expect(convert(cronJob({}), { cutover: NOW }).spec).toEqual({
      triggers: {
        schedule: {
          cron: ["0 3 * * *"],
          timeZone: "UTC",
          notBefore: "2030-01-01T00:00:00Z",
          catchUp: { limit: 1, within: "365d" },
        },
      },
      concurrency: { policy: "Allow" },
      jobTemplate: { spec: { template: pod() } },
      timeouts: { pending: "365d" },
      history: { succeeded: 3, failed: 1 },
    });
  });

  test.each([
    [{ concurrencyPolicy: "Forbid" }, { concurrency: { policy: "Queue" } }],
    [
      { concurrencyPolicy: "Forbid", startingDeadlineSeconds: 90 },
      { concurrency: { policy: "Skip" }, triggers: { schedule: { catchUp: { within: "1m30s" } } } },
    ],
    [
      { schedule: "CRON_TZ=Asia/Tokyo @midnight", suspend: true },
      { triggers: { suspend: true, schedule: { cron: ["@daily"], timeZone: "Asia/Tokyo" } } },
    ],
    [{ schedule: "0 3 */1 * MON" }, { triggers: { schedule: { cron: ["0 3 * * MON"] } } }],
  ])("%j", (spec, want) => {
    expect(convert(cronJob(spec))).toMatchObject({ spec: want, errors: [] });
  });

  test("a Job that was read from a cluster loses its generated parts, and does not run again", () => {
    const labels = { app: "shop", "batch.kubernetes.io/controller-uid": "1", "job-name": "task" };
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, ...pod() } };
    const errand = convert(object("batch/v1", "Job")(spec, "task", { status: { startTime: "2029-01-01T00:00:00Z" } }));
    expect(errand.metadata.annotations).toEqual({ "errand.dev/baseline": "true" });
    expect(errand.spec.jobTemplate).toEqual({
      spec: { template: { metadata: { labels: { app: "shop" } }, ...pod() } },
    });
  });

  test.each([
    [cronJob({ schedule: "@every 1d" }), /no days/],
    [cronJob({ schedule: "0 0 L * *" }), /does not take "L" as the day of month/],
    [cronJob({ timeZone: "Mars/Olympus" }), /as an Errand.*not a known time zone/],
    [[cronJob({}), cronJob({})], /becomes the same Errand/],
  ])("refusal %#", (objects, message) => {
    expect(convert(objects).errors).toEqual([expect.stringMatching(message)]);
  });
});

describe("Quarks and Keptn", () => {
  const quarksJob = (name, strategy, template, spec) =>
    object("quarks.cloudfoundry.org/v1alpha1", "QuarksJob")(
      { trigger: { strategy }, template: { spec: { template } }, ...spec },
      name,
    );
  const writing = (file) =>
    quarksJob("writer", "once", pod(), { output: { outputMap: { task: { "o.json": { name: "db", ...file } } } } });

  test("a versioned Secret is read under the name that its converted producer keeps current", () => {
    const reader = quarksJob("reader", "done", pod({ envFrom: [{ secretRef: { name: "db-v1" } }] }), {
      updateOnConfigChange: true,
    });
    const { spec, metadata } = convert([reader, writing({ versioned: true })]);
    expect(spec).toMatchObject({
      triggers: { onChange: {} },
      jobTemplate: { spec: { template: pod({ envFrom: [{ secretRef: { name: "db" } }] }) } },
    });
    expect(metadata.annotations).toEqual({ "errand.dev/baseline": "true" });
    expect(convert(reader).notes).toContain("db-v1 is no longer replaced");
  });

  test("fan-out is refused", () => {
    expect(convert(writing({ persistencemethod: "fan-out" })).errors).toEqual([expect.stringContaining("fans out")]);
  });

  test("a Keptn definition takes its parent's script, and its own parameters first", () => {
    const definition = object("lifecycle.keptn.sh/v1", "KeptnTaskDefinition");
    const child = definition({ deno: { functionRef: { name: "parent" }, parameters: { map: { a: "child" } } } });
    const parent = definition(
      { python: { inline: { code: "run()" }, cmdParameters: "-u", parameters: { map: { a: "1", b: "2" } } } },
      "parent",
    );
    expect(convert([child, parent])).toMatchObject({
      spec: {
        script: { runtime: "python", source: "run()" },
        parameters: [{ name: "DATA", default: '{"a":"child","b":"2"}' }, { name: "KEPTN_CONTEXT" }],
        retry: { maxAttempts: 11 },
        timeouts: { run: "5m" },
      },
      notes: expect.stringMatching(/Not carried over.*cmdParameters/),
    });
    expect(convert(child).errors).toEqual([expect.stringContaining("functionRef names parent")]);
  });
});

describe("Furiko", () => {
  const config = (spec, template = pod()) =>
    object(
      "execution.furiko.io/v1alpha1",
      "JobConfig",
    )({ concurrency: { policy: "Forbid" }, template: { spec: { taskTemplate: { pod: template } } }, ...spec });
  const scheduled = (expression, timezone = "UTC") => config({ schedule: { cron: { expression, timezone } } });

  function slots(calendar, from) {
    const found = [];
    for (let at = calendar.next(from); at !== undefined && found.length < 40; at = calendar.next(at)) found.push(at);
    return found.filter((at) => at < Date.UTC(2099, 0));
  }

  function expectSameSlots(source, from) {
    const { spec, errors } = convert(source);
    const before = slots(timetableOf({ ...source, metadata: { name: "task", namespace: "shop" } }).calendar, from);
    if (errors.length > 0)
      expect({ before, errors }).toEqual({ before: [], errors: [expect.stringContaining("never fires")] });
    else expect(slots(calendarOf(spec.triggers.schedule, "any/name").value, from)).toEqual(before);
  }

  test("a schedule fires at the same instants", () => {
    const expressions = tuple(
      constantFrom("0", "H", "*/20"),
      constantFrom("H", "H/15", "5,10-12", "7/20", "*"),
      constantFrom("H(1-5)", "23", "H/6", "9-17", "*"),
      constantFrom("*", "?", "H", "L", "LW", "15W", "1W", "31W", "1,L", "*/10", "H/7", "1-31", "30"),
      constantFrom("*", "H", "feb", "2,4", "*/3"),
      constantFrom("*", "?", "H", "7", "mon-fri", "5-7", "fri#2", "5L", "0#5", "1,sunl", "0-6"),
      constantFrom("*", "2031", "2030-2032"),
    );
    const zones = constantFrom("UTC", "UTC+08:00", "GMT-3", "UTC+0530", "Asia/Singapore");
    assert(
      property(expressions, zones, (fields, zone) => expectSameSlots(scheduled(fields.join(" "), zone), NOW)),
      { numRuns: 200 },
    );
  });

  test("also on the night when the clocks go back; the night when they skip a slot is reported", () => {
    const source = scheduled("30 2 * * *", "Europe/Berlin");
    expectSameSlots(source, Date.UTC(2030, 9, 20));
    expect(convert(source).notes).toContain("clocks skip");
    expect(convert(scheduled("30 4 * * *", "Europe/Berlin"))).toMatchObject({
      spec: { triggers: { schedule: { cron: ["30 4 * * *"] } } },
      notes: expect.not.stringContaining("clocks"),
    });
  });

  test.each([
    [scheduled("H * * * *"), "", /depends on the namespace/],
    [scheduled("0 0 * * * 2031,2033"), "shop", /stretch of years/],
    [scheduled("0 0 * * *", "UTC+01:15"), "shop", /no time zone/],
  ])("refusal %#", (source, namespace, message) => {
    expect(convert(source, { namespace }).errors).toEqual([expect.stringMatching(message)]);
  });

  test("options become parameters, and variables the kubelet's references", () => {
    const options = [
      { type: "String", name: "user-name", string: { default: "ana" } },
      { type: "Bool", name: "dry", bool: { format: "Custom", trueVal: "--dry-run" } },
    ];
    const args = ["${option.user-name} ${option.dry}", "${jobconfig.name} ${job.namespace} ${option.none} ${HOME}"];
    const { spec, notes } = convert(config({ option: { options } }, pod({ args, image: "tool:${option.user-name}" })));
    expect(spec.parameters).toEqual([
      { name: "OPTION_USER_NAME", default: "ana" },
      { name: "OPTION_DRY", type: "choice", values: ["--dry-run", ""] },
    ]);
    expect(spec.template).toEqual(
      pod({
        image: "tool:ana",
        args: ["$(OPTION_USER_NAME) $(OPTION_DRY)", "task $(POD_NAMESPACE)  ${HOME}"],
        env: [{ name: "POD_NAMESPACE", valueFrom: { fieldRef: { fieldPath: "metadata.namespace" } } }],
      }),
    );
    expect(notes).toContain("An image cannot depend on a run");
  });
});

const samples = process.env.ERRAND_SAMPLES;

describe.runIf(samples)("the upstream samples", () => {
  test.each(["quarks", "keptn", "furiko"])("of %s are sound, and convert", (dialect) => {
    const names = readdirSync(`${samples}/${dialect}`, { recursive: true }).filter((name) => name.endsWith(".yaml"));
    const results = names.map((name) => convert(readFileSync(`${samples}/${dialect}/${name}`, "utf8")));
    expect(results.flatMap(({ errors }) => errors).filter((error) => !error.includes("functionRef names"))).toEqual([]);
    expect(results.flatMap(({ converted }) => converted).length).toBeGreaterThan(4);
  });
});

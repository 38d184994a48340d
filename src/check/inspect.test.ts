import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { kubernetesFields } from "../../scripts/kubernetes-fields.js";
import { parseDocuments } from "./documents.js";
import { inspect } from "./inspect.js";
import fields from "./kubernetes-fields.json" with { type: "json" };

const check = (text) =>
  inspect([{ file: "f", documents: parseDocuments(text) }], "", Date.UTC(2030, 0)).findings.map(
    ({ line, severity, field, message }) => `${line} ${severity} ${field}: ${message}`,
  );

const sound = `apiVersion: errand.dev/v1
kind: Errand
metadata: {name: backup}
spec:
  triggers:
    schedule: {cron: ["H 3 * * *"]}
  concurrency: {policy: Skip}
  template:
    spec:
      containers:
        - name: dump
          image: postgres
          env: [{name: PORT, value: "5432"}]
          resources: {limits: {cpu: 1}}
`;

test("the table of Kubernetes fields is current", () => {
  expect(fields, "run `npm run generate`").toEqual(kubernetesFields());
});

test("the examples are sound", () => {
  const files = readdirSync("examples", { recursive: true }).filter((name) => name.endsWith(".yaml"));
  const texts = files
    .map((name) => readFileSync(`examples/${name}`, "utf8"))
    .filter((text) => /^apiVersion/m.test(text) && !text.includes("{{"));
  expect(texts.length).toBeGreaterThan(4);
  expect([sound, ...texts].flatMap(check)).toEqual([]);
});

test.each([
  ["triggers:", "trigers:", "5 error spec.trigers: unknown field. Did you mean triggers?"],
  [
    "  concurrency: {policy: Skip}",
    "  onChange: {}",
    "7 error spec.onChange: unknown field. Does it belong under triggers?",
  ],
  ["Skip", "skip", "7 error spec.concurrency.policy: unknown value. Did you mean Skip?"],
  [
    '["H 3 * * *"]',
    '"H 3 * * *"',
    "6 error spec.triggers.schedule.cron: must be a list. Put it in [ ], or start each item with -",
  ],
  ["H 3", "H 25", expect.stringMatching(/^6 error spec.triggers.schedule.cron\[0\]: .*hour/)],
  ["]}\n  con", "], notAfter: 2020-01-01T00:00:00Z}\n  con", expect.stringMatching(/^6 warning .*no slot left/)],
  ["image:", "imgae:", "12 error spec.template.spec.containers[0].imgae: unknown field. Did you mean image?"],
  ["containers:", "container:", "10 error spec.template.spec.container: unknown field. Did you mean containers?"],
  ['"5432"', "5432", "13 error spec.template.spec.containers[0].env[0].value: must be text. Put it in quotes"],
  ["name: PORT, ", "", "13 error spec.template.spec.containers[0].env[0].name: is missing"],
  [
    "concurrency: {policy: Skip}",
    "script: {runtime: shell, source: ls}",
    expect.stringMatching(/^4 error spec: set exactly one/),
  ],
  [
    "concurrency: {policy: Skip}",
    "parameters: [{name: A, type: integer, default: x}]",
    expect.stringMatching(/^7 error spec.parameters\[0\].default: /),
  ],
  ["backup", "Backup", expect.stringMatching(/^3 error metadata.name: .*lower-case/)],
  ["kind: Errand", "kind: Erand", "2 error kind: unknown kind. Did you mean Errand?"],
  ["kind: Errand", "kind: Ｅｒｒａｎｄ", "2 error kind: must be plain letters and digits. Type it again"],
  ["dev/v1", "dev/v1beta1", "1 error apiVersion: no Errand is served there. Did you mean errand.dev/v1?"],
])("%j as %j is one finding", (from, to, finding) => {
  expect(check(sound.replace(from, to))).toEqual([finding]);
});

test("a List's items have their own lines, other kinds are passed over, and a run is held against its Errand", () => {
  const list = `---\napiVersion: v1\nkind: List\nitems:
- {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, spec: {tasks: []}}
- {apiVersion: errand.dev/v1, kind: ErrandRun, metadata: {generateName: a-}, spec: {errand: backup, parameters: {A: b}}}`;
  expect(check(sound + list)).toEqual([expect.stringMatching(/^20 error spec.parameters: unknown parameter "A"/)]);
  expect(check(sound + list.replace("parameters: {A: b}", "resume: a, redo: [x]"))).toEqual([
    expect.stringMatching(/^20 error spec.redo: there is no step x/),
  ]);
});

test.each([
  [
    "quarks.cloudfoundry.org/v1alpha1, kind: QuarksJob, spec: {template: {backoffLimit: 1, spec: {template: {spec: {containers: [{name: a}]}}}}}",
    /warning spec.template.backoffLimit: unknown field, which is ignored. Does it belong under spec/,
  ],
  [
    "lifecycle.keptn.sh/v1beta1, kind: KeptnTaskDefinition, spec: {pyhton: {inline: {code: x}}}",
    /error spec.pyhton: .*python\?/,
  ],
  [
    "execution.furiko.io/v1alpha1, kind: JobConfig, spec: {concurrency: {policy: Forbid}, schedule: {cron: {expression: '* * *'}}, template: {spec: {taskTemplate: {pod: {spec: {containers: [{name: a}]}}}}}}",
    /error spec.schedule.cron.expression: .*5 fields/,
  ],
])("checks %s", (object, finding) => {
  expect(check(`{metadata: {name: a}, apiVersion: ${object}}`)).toEqual([expect.stringMatching(finding)]);
});

test("fields of later Kubernetes releases pass, and a field of none says how far the check knows", () => {
  const withField = (field) => check(sound.replace("      containers:", `      ${field}\n      containers:`));
  expect(withField("workloadRef: {name: a, podGroup: b}")).toEqual([]);
  expect(withField("schedulingGroup: {podGroupName: a}")).toEqual([]);
  expect(withField("volumes: [{name: a, emptyDir: {mode: 448}}]")).toEqual([]);
  expect(withField("teleportation: true")).toEqual([expect.stringMatching(/unknown field.* Kubernetes up to 1\.38$/)]);
  const job = "{scheduling: {schedulingPolicy: {gang: {minCount: 2}}}, template: {spec: {containers: [{name: a}]}}}";
  expect(check(`{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: ${job}}`)).toEqual([]);
});

test.each([
  ["{tolerations: [{efect: a}]}", "tolerations[0].efect: unknown field. Did you mean effect?"],
  ["{annotations: {a: true}}", "annotations.a: must be text. Put it in quotes"],
  ["{securityContext: {runAsUser: '7'}}", "securityContext.runAsUser: must be a whole number, without quotes"],
  ["{volumeMounts: [{name: a, mountPath: /a}]}", "volumeMounts[0].name: no volume has this name"],
  ["{volumes: [{name: script-tmp, emptyDir: {}}]}", "volumes[0].name: the pod already has a volume of this name"],
])("checks the script's pod %s", (pod, finding) => {
  const spec = `{script: {runtime: shell, source: ls, pod: ${pod}}}`;
  expect(check(`{apiVersion: errand.dev/v1, kind: Errand, metadata: {name: a}, spec: ${spec}}`)).toEqual([
    expect.stringContaining(`error spec.script.pod.${finding}`),
  ]);
});

const errandWith = (name, fields, source = "ls") =>
  `{apiVersion: errand.dev/v1, kind: Errand, metadata: {name: ${name}}, spec: {script: {runtime: shell, source: "${source}"}, ${fields}}}`;

test.each(["once: {}", "onChange: {}", "schedule: {cron: ['@daily']}", "after: [{errand: other}]"])(
  "with the trigger %s, a required parameter needs a default",
  (trigger) => {
    const parameters = "parameters: [{name: A, required: true, default: a}, {name: B, required: true}, {name: C}]";
    expect(check(errandWith("a", parameters))).toEqual([]);
    expect(check(errandWith("a", `${parameters}, triggers: {${trigger}}`))).toEqual([
      expect.stringMatching(/^1 warning spec.parameters\[1\]: B is required and has no default/),
    ]);
  },
);

test("a shell script needs no set -e of its own", () => {
  expect(check(errandWith("a", "", "dump; upload"))).toEqual([]);
});

test.each([
  ["migrate", []],
  ["in-another-file", []],
  ["migarte", ["3 warning spec.triggers.after[0]: these files have no Errand migarte. Did you mean migrate?"]],
])("after: %s, beside an Errand migrate", (name, findings) => {
  const follower = errandWith("smoke", `triggers: {after: [{errand: ${name}}]}`);
  expect(check(`${errandWith("migrate", "")}\n---\n${follower}`)).toEqual(findings);
});

test("errands that wait for each other, by after and by an output, are warned of", () => {
  const hen = errandWith("hen", "triggers: {after: [{errand: chick}]}, outputs: [{secret: egg}]");
  const chick = errandWith("chick", "triggers: {onChange: {also: [{secret: egg}]}}");
  expect(check(`${hen}\n---\n${chick}`)).toEqual([
    expect.stringMatching(/^1 warning spec.triggers: .*hen -> chick -> hen/),
    expect.stringMatching(/^3 warning spec.triggers: .*chick -> hen -> chick/),
  ]);
});

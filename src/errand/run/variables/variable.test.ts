import { describe, expect, test } from "vitest";
import { errandSpecOf, nativeCluster, nativeRuns, shellScript } from "../../../../test/support/native.js";
import { errandRuns, errands } from "../../../api/errand/resources.js";
import { shortHash } from "../../../model/names.js";
import { claimName } from "../pod/workspace.js";
import { workProblem } from "../problems.js";
import { tasksOf } from "../tasks.js";
import { podInputs, revisionInputs } from "../work.js";
import { withPlaceholders, withValues } from "./fields.js";

const parameters = [
  { name: "ANY", pattern: "(?s).*" },
  { name: "FREE" },
  { name: "TAG", pattern: "v[0-9]+" },
  { name: "ZONE", type: "choice", values: ["eu", "us"], default: "eu" },
  { name: "GIB", type: "integer", default: 2 },
  { name: "TOKEN", type: "secret", pattern: "^a+$" },
];
const image = (image) => ({ script: shellScript({ image }) });
const secret = (name) => ({ script: shellScript({ envFrom: [{ secretRef: { name } }] }) });
const configMap = (name) => ({ script: shellScript({ envFrom: [{ configMapRef: { name } }] }) });
const inPod = (pod) => ({ script: shellScript({ pod }) });
const claim = (claimName) => inPod({ volumes: [{ name: "data", persistentVolumeClaim: { claimName } }] });
const memory = (memory) => ({ script: shellScript({ resources: { limits: { memory } } }) });
const inEnv = (valueFrom) => ({ script: shellScript({ env: [{ name: "A", valueFrom }] }) });
const inVolume = (source) => inPod({ volumes: [{ name: "v", ...source }] });
const inTemplate = (spec, metadata) => ({ template: { metadata, spec: { containers: [{ name: "a" }], ...spec } } });
const zone = (zone) => inPod({ nodeSelector: { zone } });
const locks = (...locks) => ({ concurrency: { locks } });
const twoSteps = (first, second) => ({
  steps: [
    { name: "first", script: shellScript(), results: ["R"], ...first },
    { name: "second", ...second },
  ],
});

describe("an Errand", () => {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: "zone", operator: "In", values: ["$(ZONE)"] }] }];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };

  test.each([
    ["a tag and a digest", image("host:5000/app:$(TAG)-slim@sha256:$(ANY)")],
    ["a name whose values are listed", { ...secret("$(ZONE)"), ...locks("$(ZONE)") }],
    ["a listed key", { ...secret("$(ERRAND_KEY)"), parallel: { keys: ["a"] } }],
    ["a matrix value", { ...image("app:$(ERRAND_MATRIX_NODE)"), parallel: { matrix: { node: [22] } } }],
    ["a key from listed values", twoSteps({}, { ...secret("$(ERRAND_KEY)"), parallel: { keysFrom: "ZONE" } })],
    ["a name from its matrix", { ...secret("$(ERRAND_MATRIX_DB)"), parallel: { matrix: { db: ["pg"] } } }],
    ["a Secret under approval", { ...inPod({ imagePullSecrets: [{ name: "s-$(ZONE)" }] }), approval: {} }],
    ["a result", twoSteps({}, secret("db-$(R)"))],
    ["a ConfigMap before a step's approval", twoSteps(configMap("c-$(ZONE)"), { approval: {} })],
    [
      "any text in a script or a variable",
      { script: shellScript({ source: "$(FREE)", env: [{ name: "A", value: "$(FREE)" }] }) },
    ],
  ])("may have %s", (_name, spec) => {
    expect(workProblem(errandSpecOf({ parameters, ...spec }))).toBeUndefined();
  });

  test.each([
    [image("$(ZONE)"), /^spec.script.image: .*only the tag/],
    [image("$(ZONE).example.com/app:1"), /only the tag/],
    [image(":$(TAG)"), /only the tag/],
    [image("host:$(GIB)/app"), /only the tag/],
    [image("app@$(TAG)/other"), /only the tag/],
    [image("app@host/other:$(TAG)"), /only the tag/],
    [image("app:$(FREE)"), /FREE could be anything/],
    [image("app:$(TOKEN)"), /secret parameter/],
    [image("app:$(tag)"), /no parameter, result, .* Check the spelling$/],
    [
      { ...image("app:$(NODE)"), parallel: { matrix: { db: ["pg"], node: [22] } } },
      /The matrix gives ERRAND_MATRIX_DB, ERRAND_MATRIX_NODE$/,
    ],
    [twoSteps({}, { ...secret("$(ERRAND_KEY)"), parallel: { keysFrom: "TAG" } }), /any name/],
    [twoSteps({}, { ...secret("$(ERRAND_KEY)"), parallel: { keysFrom: "R" } }), /any name/],
    [image("app:$(ERRAND_KEY)"), /without parallel.keys/],
    [{ ...image("app:$(R)"), results: ["R"] }, /this very work/],
    [secret("$(TAG)"), /^spec.script.envFrom\[0\].secretRef.name: .*any name/],
    [secret("$(ZONE)$(TAG)"), /any name/],
    [twoSteps({}, claim("$(R)")), /any name/],
    [twoSteps({}, { ...image("app:$(R)"), needs: [] }), /does not come before/],
    [twoSteps({ parallel: { count: 2 } }, image("app:$(R)")), /JSON array/],
    [twoSteps({}, { ...image("app:$(ERRAND_KEY)"), parallel: { keysFrom: "FREE" } }), /FREE could be anything/],
    [{ ...configMap("c-$(ZONE)"), approval: {} }, /approver must see/],
    [twoSteps({ approval: {} }, configMap("c-$(ZONE)")), /approver must see/],
    [{ template: { spec: { nodeName: "$(ZONE)", containers: [{ name: "a" }] } } }, /nodeName: .*not replaced here/],
    [inPod({ tolerations: [{ value: "$(ZONE)" }] }), /not replaced here. In a pod it is only in an image's tag/],
    [inTemplate({ priorityClassName: "$(ZONE)" }), /priorityClassName: .*not replaced here/],
    [inPod({ labels: { zone: "$(ZONE)" } }), /labels.zone: .*not replaced here/],
    [inTemplate({}, { labels: { zone: "$(ZONE)" } }), /labels.zone: .*not replaced here/],
    [inTemplate({ serviceAccountName: "$(ZONE)" }), /serviceAccountName: .*not replaced here/],
    [inTemplate({ affinity: { nodeAffinity } }), /values\[0\]: .*not replaced here/],
    [{ jobTemplate: { spec: inTemplate({ nodeName: "$(ZONE)" }) } }, /^spec.jobTemplate.*not replaced here/],
    [locks("$(TAG)"), /^spec.concurrency.locks\[0\]: .*any name/],
    [{ ...twoSteps({}, image("a")), ...locks("db-$(R)") }, /only a parameter/],
  ])("is refused: %#", (spec, message) => {
    expect(workProblem(errandSpecOf({ parameters, ...spec }))).toEqual({
      reason: "InvalidVariable",
      message: expect.stringMatching(message),
    });
  });

  test("is refused if a default that a variable uses matches its pattern only in part", () => {
    const parameters = [{ name: "TAG", pattern: "v1", default: "v1-x" }];
    expect(workProblem(errandSpecOf({ parameters, ...image("app:$(TAG)") }))).toEqual({
      reason: "InvalidParameter",
      message: expect.stringMatching(/default .* end to end/),
    });
  });

  test("has no input that a variable names, and a dry run that needs no value", () => {
    const resources = { requests: { cpu: "1", "a/gpu": "1" }, limits: { "a/gpu": "$(GIB)" } };
    const script = { ...secret("db-$(ZONE)").script, image: "app:$(TAG)", resources };
    const spec = errandSpecOf({ parameters, script });
    expect([podInputs(spec), revisionInputs(spec)]).toEqual([[], []]);
    expect(withPlaceholders(tasksOf(spec)[0]).script).toEqual({
      ...secret("placeholder").script,
      image: "app",
      resources: { requests: { cpu: "1" }, limits: {} },
    });
  });

  test("leaves a variable amount out of a template's dry run too, as both request and limit", () => {
    const resources = { requests: { cpu: "1", memory: "$(GIB)Gi" }, limits: { memory: "8Gi" } };
    const [task] = tasksOf(errandSpecOf({ parameters, ...inTemplate({ containers: [{ name: "a", resources }] }) }));
    expect(withPlaceholders(task).template.spec.containers[0].resources).toEqual({
      requests: { cpu: "1" },
      limits: {},
    });
  });
});

describe("a run", () => {
  test("gets its values in each place, once, and in no other", async () => {
    const container = {
      name: "a",
      image: "app:$(TAG)",
      args: ["$(TAG)"],
      resources: { limits: { memory: "$(GIB)Gi" } },
      env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "c-$(ERRAND_KEY)", key: "a" } } }],
    };
    const volumes = [{ name: "v", projected: { sources: [{ secret: { name: "s-$(ZONE)" } }] } }];
    const spec = {
      nodeSelector: { "a.b/zone": "$(ZONE)" },
      volumes,
      initContainers: [structuredClone(container)],
      containers: [container],
    };
    const cluster = nativeCluster({ parameters, template: { spec }, parallel: { keys: ["x", "y"] } });
    const { manifest } = (await cluster.request({ parameters: { TAG: "v2" } }).attempt({ index: 1 })).workload;
    const filled = { image: "app:v2", args: ["$(TAG)"], resources: { limits: { memory: "2Gi" } } };
    expect(manifest.spec).toMatchObject({
      nodeSelector: { "a.b/zone": "eu" },
      volumes: [{ projected: { sources: [{ secret: { name: "s-eu" } }] } }],
      initContainers: [filled],
      containers: [filled],
    });
    expect(manifest.spec.containers[0].env.at(-1).valueFrom.configMapKeyRef.name).toBe("c-y");
  });

  test("gets no task for a value that is unfit, and is shown only the start of a long one", () => {
    const [task] = tasksOf(errandSpecOf({ parameters, ...zone("$(ANY)") }));
    const { reason, message } = withValues(task, { ANY: "x".repeat(500) }).why;
    expect(reason).toBe("InvalidVariable");
    expect(message).toContain(`spec.script.pod.nodeSelector.zone: $(ANY) is "${"x".repeat(80)}", and must be`);
  });

  test("takes each lock that its parameters name, once", async () => {
    const cluster = nativeCluster({ parameters, ...locks("db-$(ZONE)", "db-us") });
    const keysFor = async (ZONE) => (await cluster.request({ parameters: { ZONE } }, { name: ZONE }).controls()).gates;
    expect((await keysFor("eu")).map(({ key }) => key)).toEqual(["errand/job", "lock/db-eu", "lock/db-us"]);
    expect((await keysFor("us")).map(({ key }) => key)).toEqual(["errand/job", "lock/db-us"]);
  });

  test.each([
    [image("app:$(TAG)"), { TAG: "v1-evil" }, /TAG must match .* end to end/, "InvalidParameter"],
    [locks("db-$(ANY)"), {}, /\$\(ANY\) is empty/, "InvalidVariable"],
    [locks("db-$(ANY)"), { ANY: "a,lock/b" }, /no name for a lock/, "InvalidVariable"],
  ])("does not start: %#", async (spec, given, message, reason) => {
    const { why } = await nativeCluster({ parameters, ...spec })
      .request({ parameters: given })
      .freeze();
    expect(why).toEqual({ reason, message: expect.stringMatching(message) });
  });

  async function refusalOf(spec, ANY, { state, work: more, prepare } = {}) {
    const cluster = nativeCluster({ parameters, ...spec });
    const value = prepare?.(cluster) ?? ANY;
    const { object, run, work } = cluster.request({ parameters: { ANY: value } }, { state });
    const frozen = { ...(await work()), ...more };
    const step = spec.steps?.at(-1).name;
    const why = await cluster.ask((reader) => nativeRuns.whyStepRefused(object, run, frozen, step, reader));
    if (why) expect(why.reason).toBe("InvalidVariable");
    return why?.message;
  }

  test.each([
    [image("app:$(ANY)"), "", /is empty/],
    [image("app:$(ANY)"), "5000/evil", /must be an image's tag/],
    [image("app:$(ANY)"), `1@sha256:${"0".repeat(64)}`, /must be an image's tag/],
    [image("app:$(ANY)"), "$(TAG)", /must be an image's tag/],
    [image("app:$(ANY)"), "v1\n", /must be an image's tag/],
    [image("app@$(ANY)"), "latest", /must be an image's digest/],
    [zone("$(ANY)"), "eu, us", /label's value/],
    [image("app@$(ANY)"), `x/sha256:${"0".repeat(64)}`, /must be an image's digest/],
    [image("app@$(ANY)"), `sha256:${"0".repeat(65)}`, /must be an image's digest/],
    [memory("$(ANY)"), "1Gi\n", /must be an amount/],
    [memory("$(ANY)"), "1".repeat(64), /must be an amount/],
    [image("app@$(ANY)"), "sha256:0", /must be an image's digest/],
    [image("app@$(ANY)"), `sha512:${"0".repeat(64)}`, /must be an image's digest/],
    [memory("$(ANY)"), "-1Gi", /must be an amount/],
    [memory("$(ANY)"), "1GB", /must be an amount/],
    [secret("db-$(ANY)"), "../Other", /must be a name/],
    [secret("job-$(ANY)"), "x7k2p-0a1b2c3d-parameters", /belongs to a run/],
    [configMap("job-$(ANY)"), "x7k2p-0a1b2c3d-copy", /belongs to a run/],
    [twoSteps({}, image("app:$(R)")), "", /has no value/],
    [twoSteps({}, { ...image("app:$(ERRAND_KEY)"), parallel: { keysFrom: "ANY" } }), "good\nb/d", /"b\/d"/],
    [
      twoSteps({ outputs: [{ secret: "other" }, { secret: "db-a" }] }, secret("db-$(ANY)")),
      "a",
      /written by step first, which did not/,
    ],
  ])("fails a step before any pod: %#", async (spec, value, message) => {
    expect(await refusalOf(spec, value)).toMatch(message);
  });

  test.each([
    ["a label of one letter", zone("$(ANY)"), "a"],
    ["a label of 63 characters", zone("$(ANY)"), `EU_west.1-${"a".repeat(53)}`],
    ["a name that only begins like a run's own", secret("job-$(ANY)"), "0a1b2c3d-copy-2"],
    ["an amount for each of its keys", { ...memory("$(ERRAND_KEY)"), parallel: { keys: ["1Gi", "2Gi"] } }, ""],
    ["a Secret that no step writes", twoSteps({ outputs: [{ secret: "db-b" }] }, secret("db-$(ANY)")), "a"],
    ["a Secret, after a step without outputs", twoSteps({}, secret("db-$(ANY)")), "a"],
  ])("can choose %s", async (_name, spec, value) => {
    const state = spec.steps && { steps: [{ name: "first", phase: "Succeeded", attempts: [] }] };
    expect(await refusalOf(spec, value, { state })).toBeUndefined();
  });

  test.each([
    ["Secret", (name) => inEnv({ secretKeyRef: { name, key: "k" } })],
    ["ConfigMap", (name) => inEnv({ configMapKeyRef: { name, key: "k" } })],
    ["Secret", (name) => inPod({ imagePullSecrets: [{ name }] })],
    ["Secret", (secretName) => inVolume({ secret: { secretName } })],
    ["ConfigMap", (name) => inVolume({ configMap: { name } })],
    ["Secret", (name) => inVolume({ projected: { sources: [{ secret: { name } }] } })],
    ["ConfigMap", (name) => inVolume({ projected: { sources: [{ configMap: { name } }] } })],
  ])("cannot choose a run's own %s, wherever a pod names one (%#)", async (kind, naming) => {
    expect(await refusalOf(naming("job-$(ANY)"), "0a1b2c3d-copy")).toContain(
      `${kind} job-0a1b2c3d-copy belongs to a run`,
    );
  });

  const step = (name, others) => ({ name, phase: "Running", attempts: [], ...others });
  const attempt = (number, uid) => ({ index: 0, number, name: `pod-${number}`, createdAt: 1, uid });

  test.each([
    ["no pod yet", [attempt(1)], true],
    ["a pod", [attempt(1, "pod"), attempt(2)], false],
  ])("checks the values of a step only until its first pod: one with %s", async (_name, attempts, isRefused) => {
    const state = { steps: [step("first", { attempts: [attempt(1, "other")] }), step("second", { attempts })] };
    expect(await refusalOf(twoSteps({}, image("app:$(ANY)")), "a/b", { state })).toEqual(
      isRefused ? expect.stringMatching(/must be an image's tag/) : undefined,
    );
  });

  const outputs = [{ kind: "Secret", name: "db-a", keys: [] }];
  const allowed = { phase: "Failed", failureAllowed: true };
  const unwritten = expect.stringMatching(/Secret db-a was to be written by step first, which did not$/);

  test.each([
    ["wrote it", { state: { outputs, steps: [step("first"), step("beside", allowed)] } }, undefined],
    ["wrote it in the run that is resumed", { work: { resumed: { outputs: ["Secret db-a"] } } }, undefined],
    ["wrote only another", { state: { outputs: [{ kind: "ConfigMap", name: "db-a", keys: [] }] } }, unwritten],
    ["wrote it but failed", { state: { outputs, steps: [step("first", allowed), step("second")] } }, unwritten],
  ])("whether a step can choose the output of an earlier one that %s", async (_name, options, want) => {
    const spec = twoSteps({ outputs: [{ secret: "db-a" }] }, secret("db-$(ANY)"));
    expect(await refusalOf(spec, "a", options)).toEqual(want);
  });

  test.each([256, 384, 512])("can choose an image by its SHA-%i digest", async (bits) => {
    expect(await refusalOf(image("app@$(ANY)"), `sha${bits}:${"a0".repeat(bits / 8)}`)).toBeUndefined();
  });

  test.each([
    ["named after it", "other", undefined],
    ["whose name ends like a claim's", "other-1a2b", undefined],
    ["with a long name", `other-${"x".repeat(60)}`, undefined],
    ["that it took over", "other", { resumed: { claim: "other-first-1a2b" } }],
  ])("cannot choose the workspace of a run: one %s", async (_name, name, work) => {
    const prepare = ({ put }) => {
      const status = work && { work: { errandUid: "e", ...work } };
      const other = put(errandRuns, { metadata: { name }, spec: { errand: "other" }, status });
      return claimName(other, work ?? {}).replace("other-", "");
    };
    expect(await refusalOf(claim("other-$(ANY)"), "", { prepare })).toMatch(/belongs to a run/);
  });

  test("can choose a claim that only looks like one", async () => {
    expect(await refusalOf(claim("run-$(ANY)"), shortHash("no uid", 4))).toBeUndefined();
  });

  test("below an approval, it chooses no ConfigMap, and no Secret that an errand writes", async () => {
    const prepare = ({ put }) => {
      put(errands, { metadata: { name: "rotate" }, spec: errandSpecOf({ outputs: [{ secret: "db-a" }] }) });
    };
    const options = { prepare, work: { approved: { calls: {}, inputs: [] } } };
    expect(await refusalOf(configMap("c-$(ANY)"), "a", options)).toMatch(/approved/);
    expect(await refusalOf(secret("db-$(ANY)"), "a", options)).toMatch(/approved/);
    expect(await refusalOf(secret("db-$(ANY)"), "b", options)).toBeUndefined();
    expect(await refusalOf(secret("db-$(ANY)"), "a", { prepare })).toBeUndefined();
  });
});

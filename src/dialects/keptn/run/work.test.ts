import { describe, expect, test } from "vitest";
import {
  clusterOf,
  configMap,
  definition,
  inline,
  now,
  ownedBy,
  sharing,
  task,
} from "../../../../test/support/keptn-objects.js";
import { taskRuns } from "../dialect.js";
import { KEPTN_DEFAULTS } from "../settings.js";
import { CURL_WRAPPER } from "./curl-wrapper.js";

const runs = taskRuns(KEPTN_DEFAULTS);

function freeze(object, objects, settings = {}) {
  return taskRuns({ ...KEPTN_DEFAULTS, ...settings }).freeze(object, undefined, clusterOf(objects));
}

/** `later` is the cluster by the time that the Job is made. */
function render(object, objects, settings?, later = objects) {
  const { work } = freeze(object, objects, settings).value;
  const { workload, support = [] } = runs.attempt(object, undefined, work, undefined, clusterOf(later));
  const job = JSON.parse(JSON.stringify(workload.manifest));
  const pod = job.spec.template.spec;
  const [container] = pod.containers;
  const env = Object.fromEntries(container.env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));
  return { work, job, pod, container, env, script: support[0]?.manifest };
}

const EMPTY_CONTEXT =
  '{"workloadName":"","appName":"","appVersion":"","workloadVersion":"","taskType":"","objectType":""}';

describe("the Job", () => {
  test("of an inline Deno script is Keptn's, field for field", () => {
    const labels = { team: "a" };
    const context = { appName: "app", appVersion: "1", workloadName: "web", workloadVersion: "2" };
    const object = task({ context, retries: 2, timeout: "1.5h" }, undefined, { labels, annotations: { note: "n" } });
    const deno = { ...inline, parameters: { map: { a: "1" } }, secureParameters: { secret: "token" } };
    const account = { serviceAccount: { name: "sa" }, automountServiceAccountToken: { type: false } };
    const name = "keptnfn-def";
    const defined = definition({ deno, ...account, imagePullSecrets: [{ name: "pull" }] });
    expect(render(object, [defined, configMap(name, { code: "run()" })]).job).toEqual({
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: {
        labels,
        annotations: {
          note: "n",
          "keptn.sh/task-name": "check",
          "keptn.sh/app": "app",
          "keptn.sh/version": "2",
          "keptn.sh/workload": "web",
        },
      },
      spec: {
        backoffLimit: 2,
        activeDeadlineSeconds: 5400,
        ttlSecondsAfterFinished: 300,
        template: {
          metadata: { labels, annotations: { note: "n" } },
          spec: {
            restartPolicy: "OnFailure",
            serviceAccountName: "sa",
            automountServiceAccountToken: false,
            imagePullSecrets: [{ name: "pull" }],
            volumes: [{ name: "function-mount", configMap: { name } }],
            containers: [
              {
                name: "keptn-function-runner",
                image: "ghcr.io/keptn/deno-runtime:v3.0.1",
                imagePullPolicy: "IfNotPresent",
                env: [
                  { name: "DATA", value: '{"a":"1"}' },
                  {
                    name: "KEPTN_CONTEXT",
                    value:
                      '{"workloadName":"web","appName":"app","appVersion":"1","workloadVersion":"2","taskType":"","objectType":""}',
                  },
                  { name: "CMD_ARGS", value: "" },
                  { name: "SECURE_DATA", valueFrom: { secretKeyRef: { name: "token", key: "SECURE_DATA" } } },
                  { name: "SCRIPT", value: "/var/data/function.ts" },
                ],
                volumeMounts: [
                  { name: "function-mount", mountPath: "/var/data/function.ts", subPath: "code", readOnly: true },
                ],
              },
            ],
          },
        },
      },
    });
  });

  test("of a task without a workload is annotated with the app's version", () => {
    const { job } = render(task({ context: { appVersion: "1", workloadVersion: "2" } }), [
      definition({ deno: inline }),
    ]);
    expect(job.metadata.annotations).toEqual({
      "keptn.sh/task-name": "check",
      "keptn.sh/app": "",
      "keptn.sh/version": "1",
    });
  });

  test("of a container overwrites KEPTN_CONTEXT in place, and adds nothing else", () => {
    const env = [
      { name: "KEPTN_CONTEXT", valueFrom: { fieldRef: {} } },
      { name: "A", value: "$(B)" },
    ];
    const given = { name: "c", image: "i", env };
    const { container } = render(task({ parameters: { map: { a: "1" } } }), [definition({ container: given })]);
    expect(container).toEqual({ ...given, env: [{ name: "KEPTN_CONTEXT", value: EMPTY_CONTEXT }, env[1]] });
  });

  test("on a stock image starts the interpreter itself, with Keptn's variables first", () => {
    const python = { ...inline, cmdParameters: " -X  dev " };
    const { container, env } = render(task(), [definition({ python })], { keptnImages: "stock" });
    expect(container).toMatchObject({
      name: "keptn-function-runner",
      image: "docker.io/library/python:3.13-alpine",
      args: ["$(SCRIPT)"],
    });
    expect(container.command[2]).toContain("exec python3 '-X' 'dev' ");
    expect(Object.keys(env).slice(0, 3)).toEqual(["KEPTN_CONTEXT", "CMD_ARGS", "SCRIPT"]);
  });

  test("is named after the task's UID, within 63 characters", () => {
    const name = (uid) => runs.attemptName(task({}, undefined, { name: "n".repeat(253), uid }));
    expect(name("a")).toMatch(/^n{45}-[0-9a-f]{8}-[0-9a-f]{8}$/);
    expect(name("a")).toBe(name("a"));
    expect(name("a")).not.toBe(name("b"));
  });

  test.each([
    [undefined, "1Gi"],
    [{ limits: { memory: "200Mi" } }, "200Mi"],
  ])("has one volume for each name mounted, with resources %j", (resources, sizeLimit) => {
    const volumeMounts = ["a", "b", "a"].map((name, i) => ({ name, mountPath: `/${i}` }));
    const { pod } = render(task(), [definition({ container: { name: "c", resources, volumeMounts } })]);
    expect(pod.volumes).toEqual(["a", "b"].map((name) => ({ name, emptyDir: { medium: "Memory", sizeLimit } })));
  });

  test.each([
    ["0", undefined],
    ["0s", undefined],
    ["1ns", 1],
    ["1001ms", 2],
    ["5m0s", 300],
    ["1.1h", 3960],
    ["9999999999h", 2 ** 31 - 1],
  ])("a timeout of %s gives the deadline %s", (timeout, seconds) => {
    expect(render(task({ timeout }), [definition({ deno: inline })]).job.spec.activeDeadlineSeconds).toBe(seconds);
  });

  const httpRef = { url: "https://scripts.example/a" };

  test.each(["deno", "python"])("of a %s URL leaves the runner its entry point and variables", (runtime) => {
    const { container, env } = render(task(), [definition({ [runtime]: { httpRef } })]);
    expect(container.image).toContain(`ghcr.io/keptn/${runtime}-runtime`);
    expect([container.command, container.args, container.securityContext]).toEqual([undefined, undefined, undefined]);
    expect(env).toEqual({ KEPTN_CONTEXT: EMPTY_CONTEXT, CMD_ARGS: "", SCRIPT: httpRef.url });
  });

  test("checks the download of a Python script on both kinds of image, and leaves Deno to check its own", () => {
    const python = [definition({ python: { httpRef } })];
    const { container, pod, script } = render(task(), python);
    expect(container.volumeMounts).toMatchObject([{ name: "curl-wrapper", mountPath: "/usr/local/sbin/curl" }]);
    expect(pod.volumes).toEqual([
      { name: "curl-wrapper", configMap: { name: script.metadata.name, defaultMode: 0o555 } },
    ]);
    expect(script.data.code).toBe(CURL_WRAPPER);
    const stock = render(task(), python, { keptnImages: "stock" });
    expect([stock.container.command[2], stock.script]).toEqual([expect.stringContaining("Cannot download"), undefined]);
    expect(render(task(), [definition({ deno: { httpRef } })]).pod.volumes).toBeUndefined();
  });

  test("takes pod settings", () => {
    const pod = {
      resources: { limits: { cpu: 1 } },
      containerSecurityContext: { runAsUser: 7 },
      nodeSelector: { a: "b" },
    };
    const rendered = render(task(), [definition({ deno: inline, pod })], { keptnImages: "stock" });
    expect(rendered.pod.nodeSelector).toEqual({ a: "b" });
    expect(rendered.container).toMatchObject({
      resources: pod.resources,
      securityContext: { runAsUser: 7, runAsNonRoot: true },
    });
  });
});

describe("the script's volume", () => {
  const defined = definition({ deno: inline });
  const stored = (code, metadata = ownedBy("uid-def"), name = "keptnfn-def") => configMap(name, { code }, metadata);
  const fresh = task({}, undefined, { creationTimestamp: new Date(now).toISOString() });
  const copy = [runs.attemptName(fresh), "run()"];
  const volumeOf = (objects, later?) => {
    const { pod, script } = render(fresh, objects, {}, later);
    return [pod.volumes[0].configMap.name, script?.data.code];
  };

  test("is the ConfigMap of the definition that has the script", () => {
    expect(volumeOf([defined, stored("run()")])).toEqual(["keptnfn-def", undefined]);
    const chain = [definition({ deno: { functionRef: { name: "up" } } }), definition({ deno: inline }, "up")];
    expect(volumeOf([...chain, stored("run()", ownedBy("uid-up"), "keptnfn-up")])).toEqual(["keptnfn-up", undefined]);
  });

  const elsewhere = { namespace: "keptn-system" };
  test.each([
    ["holds an older script for another task", [defined, stored("old()"), sharing("old()")]],
    ["is immutable", [defined, { ...stored("old()"), immutable: true }]],
    ["belongs to something else", [defined, stored("run()", ownedBy("else"))]],
    ["is in another namespace", [definition({ deno: inline }, "def", elsewhere), stored("run()", elsewhere)]],
    ["is the user's", [definition({ deno: { configMapRef: { name: "cm" } } }), stored("run()", {}, "cm")]],
  ])("is a copy if the ConfigMap %s", (_name, objects) => {
    expect(volumeOf(objects)).toEqual(copy);
  });

  test.each([
    ["the definition is edited", [definition({ deno: { inline: { code: "new()" } } }), stored("run()")]],
    ["the definition is deleted", [stored("run()")]],
    ["the ConfigMap is edited", [defined, stored("new()")]],
  ])("is a copy if %s before the Job is made", (_name, later) => {
    expect(volumeOf([defined, stored("run()")], later)).toEqual(copy);
  });

  test("is waited for while it is being written, but never for so long that the task fails", () => {
    for (const objects of [[defined], [defined, stored("old()")]]) {
      const waiting = { kind: "wait", why: { reason: "StoringScript" }, until: now + 30_000 };
      expect(freeze(fresh, objects)).toMatchObject(waiting);
      expect([freeze(task(), objects).kind, freeze(fresh, objects, { keptnWait: 0 }).kind]).toEqual(["ok", "ok"]);
    }
  });
});

describe("variables", () => {
  const data = (map) => render(task({ parameters: { map } }), [definition({ deno: inline })]).env.DATA;

  test.each([
    ["are absent when empty", {}, undefined],
    ["are sorted bytewise", { b: "", 2: "", 10: "", "😀": "", ｚ: "" }, '{"10":"","2":"","b":"","ｚ":"","😀":""}'],
    ["are escaped as by Go", { "<": '>&\u2028\u2029"\n' }, String.raw`{"\u003c":"\u003e\u0026\u2028\u2029\"\n"}`],
    ["may have any key", JSON.parse('{"__proto__":"a","constructor":"b"}'), '{"__proto__":"a","constructor":"b"}'],
    ["keep their dollars from the kubelet", { a: "$(HOME)$$" }, '{"a":"$$(HOME)$$$$"}'],
  ])("parameters %s", (_name, map, want) => {
    expect(data(map)).toBe(want);
  });

  test("the context ends with its metadata", () => {
    const { env } = render(task({ context: { metadata: { b: "1", a: "2" } } }), [definition({ deno: inline })]);
    expect(env.KEPTN_CONTEXT).toBe(`${EMPTY_CONTEXT.slice(0, -1)},"metadata":{"a":"2","b":"1"}}`);
  });

  const layer = (map, secret, more) => ({ parameters: { map }, secureParameters: { secret }, ...more });
  test.each([
    ["task", "child", "task"],
    ["", "child", "child"],
    ["", "", "parent"],
  ])("merge along a chain, with the secrets %j and %j", (ofTask, ofChild, secret) => {
    const { env, container, job, script } = render(task(layer({ a: "t", b: "t", c: "t", d: "t" }, ofTask)), [
      definition({ deno: layer({ a: "child", b: "" }, ofChild, { functionRef: { name: "parent" }, ...inline }) }),
      definition({ deno: layer({ a: "p", b: "parent" }, "parent", { functionRef: { name: "top" } }) }, "parent"),
      definition(
        {
          python: layer({ c: "top" }, "top", { inline: { code: "top()" }, cmdParameters: "-u" }),
          ttlSecondsAfterFinished: 1,
        },
        "top",
      ),
    ]);
    expect(env).toMatchObject({ DATA: '{"a":"child","b":"parent","c":"top","d":"t"}', CMD_ARGS: "-u" });
    expect(env.SECURE_DATA.secretKeyRef.name).toBe(secret);
    expect([container.image, script.data.code]).toEqual(["ghcr.io/keptn/python-runtime:v1.0.8", "top()"]);
    expect(job.spec.ttlSecondsAfterFinished).toBe(300);
  });
});

describe("lookup", () => {
  const fallback = { namespace: "keptn-system" };
  const code = (...objects) => render(task(), objects).script?.data.code;
  const sources = { configMapRef: { name: "cm" }, httpRef: { url: "https://scripts.example/a" } };

  test("prefers the task's namespace", () => {
    const shared = definition({ deno: { inline: { code: "shared()" } } }, "def", fallback);
    expect([code(shared), code(shared, definition({ deno: inline }))]).toEqual(["shared()", "run()"]);
  });

  test("prefers inline to a ConfigMap, and that to a URL", () => {
    const stored = configMap("cm", { code: "stored()" });
    expect(code(definition({ deno: { ...sources, ...inline } }), stored)).toBe("run()");
    expect(code(definition({ deno: sources }), stored)).toBe("stored()");
  });

  test("copies a script from beside its definition to the task's namespace", () => {
    const objects = [definition({ deno: sources }, "def", fallback), configMap("cm", { code: "shared()" }, fallback)];
    expect(render(task(), objects).script).toMatchObject({
      metadata: { namespace: "shop", ownerReferences: [{ uid: "uid-check", controller: true }] },
      immutable: true,
      data: { code: "shared()" },
    });
  });

  test("ignores the ConfigMap that a definition's status still names", () => {
    const edited = { ...definition({ deno: { httpRef: sources.httpRef } }), status: { function: { configMap: "cm" } } };
    expect(code(edited, configMap("cm", { code: "old()" }))).toBeUndefined();
  });

  test("takes function for deno", () => {
    expect(render(task(), [definition({ function: inline })]).env.SCRIPT).toBe("/var/data/function.ts");
  });

  const child = (name, parent) => definition({ deno: { functionRef: { name: parent } } }, name);
  const fine = [definition({ deno: inline })];
  test.each([
    ["no definition", {}, [], "wait", "DefinitionNotFound", "def does not exist in namespace shop or keptn-system"],
    ["no parent", {}, [child("def", "up")], "wait", "DefinitionNotFound", "KeptnTaskDefinition up"],
    ["an empty runtime", {}, [definition({ deno: {} })], "wait", "ScriptNotFound", "def has no script"],
    ["no runtime", {}, [definition({})], "wait", "ScriptNotFound", "nothing to run"],
    ["no ConfigMap", {}, [definition({ deno: sources })], "wait", "ScriptNotFound", "cm in namespace shop does not"],
    ["no key", {}, [definition({ deno: sources }), configMap("cm", {})], "wait", "ScriptNotFound", "no key code"],
    ["a cycle", {}, [child("def", "b"), child("b", "def")], "invalid", "FunctionRefCycle", "def -> b -> def"],
    [
      "a container as parent",
      {},
      [child("def", "b"), definition({ container: { name: "c" } }, "b")],
      "invalid",
      "InvalidFunctionRef",
      "b runs a container",
    ],
    ...["1d5h", "0abc", "-5m"].map((timeout) => [
      `${timeout}`,
      { timeout },
      fine,
      "invalid",
      "InvalidTimeout",
      timeout,
    ]),
    ["negative retries", { retries: -1 }, fine, "invalid", "InvalidTask", "spec.retries is -1"],
    ["no definition named", { taskDefinition: "" }, fine, "invalid", "InvalidTask", "spec.taskDefinition"],
    [
      "a misshapen container",
      {},
      [definition({ container: { name: "c", env: {} } })],
      "invalid",
      "InvalidDefinition",
      "spec.container.env must be a list",
    ],
    [
      "a huge script",
      {},
      [definition({ deno: { inline: { code: "x".repeat(1e6) } } })],
      "invalid",
      "TaskTooLarge",
      "900",
    ],
  ])("%s is explained", (_name, spec, objects, kind, reason, text) => {
    expect(freeze(task(spec), objects)).toEqual({ kind, why: { reason, message: expect.stringContaining(text) } });
  });

  test.each([
    ["nothing by default", {}, { deno: inline }, undefined],
    [
      "nothing when the task agrees",
      { retries: 0, timeout: "1m0s" },
      { deno: inline, retries: 0, timeout: "60s" },
      undefined,
    ],
    ["retries and timeout", {}, { deno: inline, retries: 0, timeout: "5s" }, [/retries \(0\)/, /timeout \(5s\)/]],
    [
      "what a container does not get",
      { parameters: { map: { a: "1" } }, secureParameters: { secret: "s" } },
      { container: { name: "c" } },
      [/^parameters/, /^secureParameters/],
    ],
  ])("warns of %s", (_name, spec, defined, want) => {
    expect(render(task(spec), [definition(defined)]).work.ignored).toEqual(
      want?.map((text) => expect.stringMatching(text)),
    );
  });
});

/** Real Deno and real Python. The images' entry points, which stock mode overrides, do what Keptn's runners do. */
import { beforeAll, describe, expect } from "vitest";
import { condaTool, configMap, loadImage, secret, useOperator } from "../support/index.js";
import { keptnDefinition, keptnTask, taskFailure, taskLog, untilTaskEnded } from "../support/keptn.js";

const images = ["--keptn-deno-image", "keptn-deno:test", "--keptn-python-image", "keptn-python:test"];

const PYTHON_RUNNER = `case $SCRIPT in
  /*) python3 $CMD_ARGS "$SCRIPT" ;;
  *) curl -s "$SCRIPT" | python3 $CMD_ARGS - ;;
esac`;

beforeAll(async () => {
  const [deno, python, curl] = await Promise.all(["deno", "python=3.13", "curl"].map(condaTool));
  await Promise.all([
    loadImage("keptn-deno:test", {
      programs: [`${deno}/bin/deno`],
      entrypoint: ["sh", "-c", 'deno run --allow-env=DATA,SECURE_DATA,KEPTN_CONTEXT "$SCRIPT"'],
    }),
    loadImage("keptn-python:test", {
      programs: [`${python}/bin/python3`, `${curl}/bin/curl`],
      folders: [`${python}/lib/python3.13`],
      entrypoint: ["sh", "-c", PYTHON_RUNNER],
    }),
  ]);
});

const NAMES = '["DATA", "SECURE_DATA", "KEPTN_CONTEXT"]';
const SCRIPTS = {
  deno: `for (const name of ${NAMES} as string[]) console.log(Deno.env.get(name));`,
  python: `import os\nfor name in ${NAMES}: print(os.environ[name])`,
};

describe.concurrent.each([
  ["runner", ["deno inline", "python inline", "python httpRef"]],
  ["stock", ["deno inline", "deno httpRef", "python configMapRef", "python httpRef"]],
])("on %s images", (kind, cases) => {
  const { test, operator } = useOperator({ dialects: ["keptn"], args: ["--keptn-images", kind, ...images] });

  test.for(cases)("a script (%s) reads its parameters, secret and context", async (name, { ns }) => {
    const [runtime, source] = name.split(" ");
    const code = SCRIPTS[runtime];
    const url = await ns.serve(({ url: path }, response) =>
      path === "/script.ts" ? response.end(code) : response.writeHead(302, { location: "/script.ts" }).end(),
    );
    const sources = { inline: { code }, configMapRef: { name: "script" }, httpRef: { url: `${url}/moved.ts` } };
    const parameters = { map: { b: "<$(SCRIPT)$$>" } };
    await ns.apply(
      configMap("script", { code }),
      secret("token", { SECURE_DATA: "s3cret" }),
      keptnDefinition("parent", { [runtime]: { [source]: sources[source], parameters } }),
      keptnDefinition("child", { deno: { functionRef: { name: "parent" }, secureParameters: { secret: "token" } } }),
      keptnTask("check", "child", {
        retries: 0,
        parameters: { map: { 2: "é", 10: "", b: "loses" } },
        context: { appName: "shop", metadata: { commit: "abc" } },
      }),
    );
    const task = await untilTaskEnded(ns, "check");
    expect(task.status).toMatchObject({ status: "Succeeded" });
    expect((await taskLog(ns, task)).split("\n").filter((line) => line && !line.startsWith("Download"))).toEqual([
      String.raw`{"10":"","2":"é","b":"\u003c$(SCRIPT)$$\u003e"}`,
      "s3cret",
      '{"workloadName":"","appName":"shop","appVersion":"","workloadVersion":"","taskType":"","objectType":"","metadata":{"commit":"abc"}}',
    ]);
  });

  test("a script runs under the restricted level and a quota that demands limits", async () => {
    const ns = await operator.namespace({ "pod-security.kubernetes.io/enforce": "restricted" });
    const hard = { "limits.cpu": "1", "limits.memory": "1Gi" };
    await ns.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "quota" }, spec: { hard } });
    await ns.untilObject("ResourceQuota", "quota", ({ status }) => status.used !== undefined);
    await ns.apply(keptnDefinition("check", { python: { inline: { code: "import os; print(os.getuid())" } } }));
    await ns.apply(keptnTask("check", "check", { retries: 0 }));
    const task = await untilTaskEnded(ns, "check");
    expect([task.status.status, await taskLog(ns, task)]).toEqual(["Succeeded", "1000\n"]);
    await ns.clear();
  });

  test("a Python script that cannot be downloaded fails its task", async ({ ns }) => {
    const url = await ns.serve((_request, response) => response.writeHead(404).end());
    await ns.apply(keptnDefinition("check", { python: { httpRef: { url } } }));
    await ns.apply(keptnTask("check", "check", { retries: 0 }));
    expect((await untilTaskEnded(ns, "check")).status.status).toBe("Failed");
    expect(await taskFailure(ns, "check")).toMatch(/Cannot download the script.*404/);
  });
});

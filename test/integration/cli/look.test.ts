import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { envFrom, errand, type Namespace, shell, startErrand, useOperator } from "../../support/index.js";

const { operator } = useOperator();
const NOTE = "ticket \x1b]0;x\x07 \u009b2J \u202e";
let ns: Namespace;
let failed: string;

const json = async (...args) => JSON.parse((await ns.cli(...args, "-o", "json")).stdout);
const complete = async (...words) =>
  (await startErrand(["__complete", ...words], { env: { KUBECONFIG: ns.cluster.kubeconfig } }).exited).stdout;

beforeAll(async () => {
  ns = await operator.namespace();
  const schedule = { cron: ["30 3 1 1 *"], timeZone: "Asia/Tokyo" };
  await ns.apply(
    errand("rotate", {
      triggers: { once: {}, schedule },
      outputs: [{ secret: "creds" }],
      template: shell('echo hunter2 > "$ERRAND_OUTPUT/creds/password"'),
    }),
    errand("migrate", {
      triggers: { onChange: {} },
      template: shell("true", {
        envFrom: [...envFrom("Secret", "creds").envFrom, ...envFrom("ConfigMap", "schema").envFrom],
      }),
    }),
    errand("flaky", {
      parameters: [{ name: "SIZE", type: "integer", default: 1 }],
      retry: { maxAttempts: 2, delay: "0s" },
      template: shell('echo first; echo "try $ERRAND_ATTEMPT"; exit 3'),
    }),
    errand("broken", { triggers: { schedule: { cron: ["61 * * * *"] } }, template: shell("true") }),
  );
  failed = (await ns.run("flaky", { parameters: { SIZE: "5" }, requestedBy: "ana", note: NOTE })).metadata.name;
  await ns.untilCondition("rotate", "Ready");
  await ns.untilCondition("broken", "Stalled");
  await ns.until(
    () => ns.runsOf("migrate"),
    ([run]) => /^Waiting for ConfigMap/.test(run?.status.message),
  );
}, 120_000);

describe.concurrent("reading", () => {
  test("list is an aligned table, with no colour in a pipe", async () => {
    const lines = (await ns.cli("list")).stdout.trimEnd().split("\n");
    expect(lines).toEqual([
      expect.stringMatching(/^NAME +STATE +RECENT +LAST RUN +NEXT +AGE +MESSAGE$/),
      expect.stringMatching(/^broken +Stalled .*cron\[0\]/),
      expect.stringMatching(/^flaky +Failed +✗ +\w+ ago +when asked .*code 3/),
      expect.stringMatching(/^migrate +Waiting +○ +- +on change .*ConfigMap schema/),
      expect.stringMatching(/^rotate +Succeeded +✓ +\w+ ago +in \w+ +\w+$/),
    ]);
    expect(new Set(lines.map((line) => line.search(/(?<= )\S/))).size).toBe(1);
  });

  test("list -o json is the documented format", async () => {
    const time = expect.stringMatching(/^\d{4}-.*Z$/);
    const { name } = (await ns.runsOf("rotate"))[0].metadata;
    const run = {
      name,
      phase: "Succeeded",
      reason: expect.any(String),
      cause: "Once",
      startTime: time,
      finishTime: time,
    };
    expect((await json("list")).items.at(-1)).toEqual({
      dialect: "errand",
      kind: "Errand",
      namespace: ns.name,
      name: "rotate",
      createTime: time,
      state: "Succeeded",
      suspended: false,
      overdue: false,
      failing: false,
      triggers: {
        once: { key: "", done: true },
        schedule: { cron: ["30 3 1 1 *"], timeZone: "Asia/Tokyo", words: expect.stringMatching(/03:30.*January/) },
      },
      active: 0,
      queued: 0,
      missed: 0,
      lastRun: run,
      lastSuccessTime: time,
      nextScheduleTime: (await ns.get("Errand", "rotate")).status.nextScheduleTime,
      recent: [run],
    });
  });

  test("a run's text is harmless in a terminal, and exact in JSON and YAML", async () => {
    const outputs = await Promise.all(
      [[], ["-o", "json"], ["-o", "yaml"]].map((flags) => ns.cli("get", failed, ...flags)),
    );
    const [text, asJson, asYaml] = outputs.map(({ stdout }) => stdout);
    for (const output of [text, asJson, asYaml]) expect(output).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u);
    expect(text).toMatch(/SIZE +5[\s\S]*2 +flaky-\S+ +Failed/);
    expect(parse(asYaml, { version: "1.1" })).toEqual(JSON.parse(asJson));
    expect(JSON.parse(asJson)).toMatchObject({
      definition: "flaky",
      cause: { message: `Asked for by ana: ${NOTE}` },
      parameters: { SIZE: "5" },
      attempts: [1, 2].map((number) => ({ number, phase: "Failed", exitCode: 3 })),
    });
  });

  test.for([
    ["rotate", /succeeded .*had to run once.*wrote Secret creds.*Nothing is running.*03:30.*Tokyo.*next slot/s],
    [
      "migrate",
      /no run on record.*is queued: Waiting for ConfigMap schema.*change to .*Secret creds or ConfigMap schema/s,
    ],
    ["flaky", /failed .*code 3.*Asked for by ana.*No success.*only when asked/s],
    ["broken", /stalled: spec.triggers.schedule.cron/],
  ])("why %s", async ([name, story]) => {
    expect((await ns.cli("why", name)).stdout).toMatch(story);
  });

  test("next gives the slots on the schedule's clock", async () => {
    const { stdout } = await ns.cli("next", "rotate", "-c", "2");
    expect(stdout.match(/01 Jan \d{4} 03:30:00 .*31 Dec \d{4} 18:30:00/g)).toHaveLength(2);
  });

  test("graph follows a Secret from its writer to its reader", async () => {
    expect((await ns.cli("graph", "rotate")).stdout).toBe(
      "rotate  ✓ Succeeded\n└─ writes Secret creds\n   └─ triggers migrate  ○ Waiting\n",
    );
  });

  test("logs prints an errand's latest run across attempts, or a part of it", async () => {
    expect(await ns.cli("logs", "flaky")).toMatchObject({ code: 0, stdout: "first\ntry 1\nfirst\ntry 2\n" });
    expect((await ns.cli("logs", `errandrun/${failed}`, "--attempt", "2", "--tail", "1")).stdout).toBe("try 2\n");
  });

  test("completion knows errands and their parameters", async () => {
    expect(await complete("-n", ns.name, "run", "fl")).toBe("flaky\n:4\n");
    expect(await complete("run", "flaky", "--namespace", "=", ns.name, "-p", "")).toBe("SIZE=\n:6\n");
  });

  test("needs only the right to read errands and runs in one namespace", async () => {
    const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name: "reader" } };
    const rules = [
      { apiGroups: ["errand.dev"], resources: ["errands", "errandruns"], verbs: ["get", "list", "watch"] },
    ];
    const subjects = [{ kind: "ServiceAccount", name: "default", namespace: ns.name }];
    await ns.apply(
      { ...rbac, kind: "Role", rules },
      { ...rbac, kind: "RoleBinding", roleRef: { kind: "Role", name: "reader" }, subjects },
    );
    const kubeconfig = await ns.kubeconfigOf("default");
    const as = (...args) => ns.cli(...args, "--kubeconfig", kubeconfig);
    const [list, why, everywhere, logs] = await Promise.all([
      as("list"),
      as("why", "rotate"),
      as("list", "-A"),
      as("logs", "flaky"),
    ]);

    expect(list).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("rotate"),
      stderr: expect.stringContaining("QuarksJob"),
    });
    expect(why).toMatchObject({ code: 0, stdout: expect.stringContaining("Secret creds") });
    expect(everywhere).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^errand list: .*Name a namespace with -n.*\n$/),
    });
    expect(logs).toMatchObject({ code: 2, stderr: expect.stringMatching(/"pods".*Ask an administrator/) });
  });

  test.for([
    [["get", "rotat"], /Did you mean "rotate"\?/],
    [["next", "flaky"], /has no schedule/],
    [["logs", "broken"], /has no runs/],
    [["list", "-o", "xml"], /json, yaml/],
    [["list", "--kubeconfig", "/nowhere"], /no kubeconfig at \/nowhere.*docs\/cli\.md#connecting/],
  ])("%j exits 2 with one line", async ([args, message]) => {
    const { code, stdout, stderr } = await ns.cli(...args);
    expect({ code, stdout, lines: stderr.trimEnd().split("\n") }).toEqual({
      code: 2,
      stdout: "",
      lines: [expect.stringMatching(message)],
    });
  });
});

test.concurrent("check --upgrade reads what the cluster stores, status and all", async () => {
  const ns = await operator.namespace();
  await ns.apply(errand("plain", { template: shell("true") }));
  await ns.untilCondition("plain", "Ready");
  await ns.start("plain", { startAfter: "2099-01-01T00:00:00Z" });
  const { code, stdout } = await ns.cli("check", "--upgrade", "-o", "json");
  const { checked, findings } = JSON.parse(stdout);
  // Other tests may have made policies, which belong to no namespace.
  const ours = findings.filter(({ file }) => file.startsWith(`${ns.name}/`));
  expect([code, ours]).toEqual([0, []]);
  expect(checked).toBeGreaterThanOrEqual(2);
});

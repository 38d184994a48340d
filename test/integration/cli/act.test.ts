import { describe, expect } from "vitest";
import { CONFIG, JOB, jobConfig, task } from "../../support/furiko.js";
import { conditionOf, configMap, envFrom, errand, shell, startErrand, useOperator } from "../../support/index.js";
import { shellDefinition } from "../../support/keptn.js";
import { Quarks, quarksJob } from "../../support/quarks.js";

const { test } = useOperator({ dialects: ["quarks", "keptn", "furiko"], args: ["--merge-window", "100ms"] });

describe.concurrent("native errands", () => {
  test("a file's values reach the run as typed, and rerun repeats them", async ({ ns }) => {
    const parameters = ["VERSION", "COUNTRY", "SIZE"].map((name) => ({ name }));
    await ns.apply(errand("task", { parameters, template: shell('echo "$VERSION $COUNTRY $SIZE"') }));
    const options = {
      env: { KUBECONFIG: ns.cluster.kubeconfig },
      input: "\ufeffVERSION: 3.10\r\nCOUNTRY: no\r\nSIZE: 1\r\n",
    };
    const args = ["-n", ns.name, "run", "task", "--params-file", "-", "-p", "SIZE=2", "--logs"];
    expect(await startErrand(args, options).exited).toMatchObject({ code: 0, stdout: "3.10 no 2\n" });
    expect(await ns.cli("rerun", "task", "-p", "SIZE=3", "--logs")).toMatchObject({ code: 0, stdout: "3.10 no 3\n" });
  });

  test("Ctrl-C leaves the run going, and the command that it suggests cancels it", async ({ ns }) => {
    const hold = await ns.hold();
    await ns.apply(errand("task", { template: shell(hold.script) }));
    const cli = ns.startCli("run", "task", "--wait");
    await ns.until(cli.output, (text) => text.includes("Running"));
    cli.child.kill("SIGINT");
    const { code, stdout, stderr } = await cli.exited;
    const run = stdout.trim();
    expect({ code, stderr }).toEqual({
      code: 130,
      stderr: expect.stringContaining(`errand cancel ${run} -n ${ns.name}`),
    });
    expect((await ns.get("ErrandRun", run)).spec.cancel).toBe(false);

    expect((await ns.cli("cancel", run)).code).toBe(0);
    const waited = await ns.cli("wait", run, "-o", "json");
    expect([waited.code, JSON.parse(waited.stdout).phase]).toEqual([1, "Canceled"]);
  });

  test("--at defers a run, --timeout gives up on it, and several are canceled only with --all", async ({ ns }) => {
    await ns.apply(errand("task", { template: shell("true") }));
    const later = await ns.cli(
      "run",
      "task",
      "--at",
      "2099-01-01 09:00+02:00",
      "--note",
      "audit",
      "--timeout",
      "100ms",
    );
    expect(later).toMatchObject({ code: 1, stderr: expect.stringContaining("Gave up") });
    expect(await ns.runsOf("task")).toMatchObject([{ spec: { startAfter: "2099-01-01T07:00:00Z", note: "audit" } }]);

    await ns.start("task", { startAfter: "2099-01-01T00:00:00Z" });
    expect(await ns.cli("cancel", "task")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/2 unfinished.*--all/),
    });
    await ns.cli("cancel", "task", "--all");
    expect((await ns.untilRuns("task", 2)).map(({ status }) => status.phase)).toEqual(["Canceled", "Canceled"]);
  });

  test("wait on an errand lasts while a run is due, and ends with its failure", async ({ ns }) => {
    await ns.apply(errand("task", { triggers: { once: {} }, template: shell("exit 4", envFrom("ConfigMap", "late")) }));
    const cli = ns.startCli("wait", "task");
    await ns.until(cli.output, (text) => text.includes("ConfigMap late"));
    await ns.apply(configMap("late", {}));
    expect(await cli.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/Failed.*code 4.*\n$/) });
    expect((await ns.cli("list")).stdout).toMatch(/task +Failed .* when asked /);
  });

  test("wait on the end of a chain lasts while its upstreams run, and a name that is missing is told", async ({
    ns,
  }) => {
    const hold = await ns.hold();
    await ns.apply(errand("last", { triggers: { after: [{ errand: "mid" }] }, template: shell("true") }));
    await ns.untilCondition("last", "Warning");
    expect((await ns.cli("list")).stdout).toMatch(/last +Idle .*Warning: .*no Errand mid/);

    await ns.apply(
      errand("first", {
        triggers: { once: {} },
        outputs: [{ configMap: "out" }],
        template: shell(`${hold.script}; echo 1 > "$ERRAND_OUTPUT/out/V"`),
      }),
      errand("mid", { triggers: { onChange: {} }, template: shell("true", envFrom("ConfigMap", "out")) }),
    );
    await ns.untilObject("Errand", "last", (object) => !conditionOf(object, "Warning"));
    const cli = ns.startCli("wait", "last");
    await ns.until(cli.output, (text) => text.includes("Waiting for first, upstream"));
    hold.open();
    expect((await cli.exited).code).toBe(0);
    expect(await ns.runsOf("last")).toMatchObject([{ status: { phase: "Succeeded" } }]);
  });

  test("a task gets a boolean in lower case, and a row shows the end of what it printed as it failed", async ({
    ns,
  }) => {
    const template = shell('seq 100000000000000 100000000000200; echo "DRY is $DRY"; exit 3', {
      terminationMessagePolicy: "FallbackToLogsOnError",
    });
    await ns.apply(errand("task", { parameters: [{ name: "DRY", type: "boolean" }], template }));
    const { status } = await ns.run("task", { parameters: { DRY: "True" } });
    expect(status.message).toMatch(/200\nDRY is true$/);
    expect((await ns.cli("list")).stdout).toMatch(/exited with code 3: … DRY is true\n$/);
  });

  test("list --watch reports suspend, resume and deletion", async ({ ns }) => {
    await ns.apply(errand("task", { template: shell("true") }));
    const cli = ns.startCli("list", "--watch", "-o", "json");
    const untilLast = (event) =>
      ns.until(cli.output, (text) => expect(JSON.parse(text.trimEnd().split("\n").at(-1))).toMatchObject(event));
    await untilLast({ type: "updated", item: { state: "Idle" } });
    await ns.cli("suspend", "task");
    await untilLast({ item: { state: "Suspended" } });
    await ns.cli("resume", "task");
    await untilLast({ item: { state: "Idle" } });
    await ns.delete("Errand", "task");
    await untilLast({ type: "deleted", item: { dialect: "errand", namespace: ns.name, name: "task" } });
    cli.child.kill("SIGINT");
    expect((await cli.exited).code).toBe(0);
  });
});

describe.concurrent("other dialects", () => {
  test("a QuarksJob is started and followed, each time as a new run", async ({ ns }) => {
    await Quarks.in(ns);
    await ns.apply(quarksJob("task", "manual", shell("echo hello")));
    const first = await ns.cli("run", "task", "--wait");
    expect(first.code).toBe(0);
    expect(await ns.cli("rerun", first.stdout.trim(), "--logs")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^[^\n]*hello\n$/),
    });
    const { lastRun, ...item } = JSON.parse((await ns.cli("get", "task", "-o", "json")).stdout);
    expect(item).toMatchObject({ dialect: "quarks", state: "Succeeded", triggers: {} });
    expect(lastRun.name).not.toBe(first.stdout.trim());
  });

  test("starting a QuarksJob never switches off its updates", async ({ ns }) => {
    await ns.apply(quarksJob("task", "done", shell("true"), { updateOnConfigChange: true }));
    expect(await ns.cli("run", "task")).toMatchObject({ code: 2, stderr: expect.stringContaining("on changes") });
    expect((await ns.get("QuarksJob", "task")).spec.trigger.strategy).toBe("done");
  });

  test("a Keptn definition is told from an Errand of its name, started, followed and stopped", async ({ ns }) => {
    const hold = await ns.hold();
    await ns.apply(
      shellDefinition("task", `echo hello; ${hold.script}`, { retries: 0 }),
      errand("task", { template: shell("true") }),
    );
    expect((await ns.cli("run", "task")).stderr).toContain("errand/task or keptntaskdefinition/task");

    const cli = ns.startCli("run", "keptntaskdefinition/task", "--logs");
    await ns.until(cli.output, (text) => text.includes("hello"));
    expect(await ns.list("KeptnTask")).toMatchObject([{ spec: { taskDefinition: "task", retries: 0 } }]);
    expect((await ns.cli("cancel", "keptntaskdefinition/task")).code).toBe(0);
    expect((await cli.exited).code).toBe(1);
    expect((await ns.cli("list")).stdout).toMatch(/task +KeptnTaskDefinition +(Failed|Idle) +[✗■]/);
  });

  test("a JobConfig is given typed options, suspended, and its Job canceled", async ({ ns }) => {
    const hold = await ns.hold();
    const option = { options: [{ type: "Bool", name: "dry", bool: { format: "YesNo" } }] };
    const schedule = { cron: { expression: "H H 1 1 *", timezone: "UTC+08:00" } };
    await ns.apply(jobConfig("task", "Allow", task(`echo \${option.dry}; ${hold.script}`), { option, schedule }));
    const cli = ns.startCli("run", "task", "-p", "dry=true", "--logs");
    await ns.until(cli.output, (text) => text.includes("yes\n"));
    await ns.cli("cancel", "task");
    expect(await cli.exited).toMatchObject({ code: 1, stderr: expect.stringContaining("Canceled") });
    expect(await ns.list(JOB)).toMatchObject([{ spec: { optionValues: '{"dry":true}' } }]);

    const { items } = JSON.parse((await ns.cli("next", "task", "-o", "json")).stdout);
    expect(items[0].time).toBe((await ns.get(CONFIG, "task")).status.errand.nextScheduleTime);
    await ns.cli("suspend", "task");
    expect((await ns.get(CONFIG, "task")).spec.schedule.disabled).toBe(true);
  });

  test("what convert prints is accepted, and does the same work", async ({ ns }) => {
    const template = shell("echo from a CronJob", {}, { restartPolicy: "Never" });
    const spec = { schedule: "0 0 1 1 *", jobTemplate: { spec: { template } } };
    const output = { outputMap: { task: { "out.json": { name: "made" } } } };
    const option = { options: [{ type: "String", name: "who", string: { default: "ana" } }] };
    const sources = [
      { apiVersion: "batch/v1", kind: "CronJob", metadata: { name: "cron" }, spec },
      quarksJob("quarks", "manual", shell(`echo '{"key": "value"}' > /mnt/quarks/out.json`), { output }),
      shellDefinition("keptn", 'echo "$KEPTN_CONTEXT"'),
      jobConfig("furiko", "Forbid", task(`echo \${option.who} in \${job.namespace}`), { option }),
    ];
    const input = JSON.stringify({ apiVersion: "v1", kind: "List", items: sources });
    const { code, stdout } = await startErrand(["convert", "-"], { input }).exited;
    expect(code).toBe(0);
    await ns.apply(stdout);

    const [cron, quarks, keptn, furiko] = await Promise.all(sources.map(({ metadata }) => ns.run(metadata.name)));
    expect([cron.status.phase, quarks.status.phase]).toEqual(["Succeeded", "Succeeded"]);
    expect(await ns.data("Secret", "made")).toEqual({ key: "value" });
    expect(JSON.parse(await ns.logsOf(keptn))).toHaveProperty("appName");
    expect(await ns.logsOf(furiko)).toBe(`ana in ${ns.name}\n`);
  });
});

/** The page and the commands show what the operator stored, and nothing that they work out again. */
import { expect } from "vitest";
import { formatSeconds, HOUR } from "../../src/model/time.js";
import { job, jobConfig, task } from "../support/furiko.js";
import { errand, shell, useOperator } from "../support/index.js";
import { keptnTask } from "../support/keptn.js";
import { applyPolicy, button, expectToBeAccessible, expectToFit, press, untilBadge, useBrowser } from "./browser.js";

const { test } = useOperator({ dialects: ["keptn", "furiko"], env: { ERRAND_POLICIES: "on" } });
const openDashboard = useBrowser();
const linesOf = (page) => page.getByRole("log").locator("div").allTextContents();

test("a rerun has every value of its run, and says where today's default differs", async ({ ns }) => {
  const purge = (dry) =>
    errand("purge", {
      parameters: [{ name: "DRY_RUN", type: "boolean", default: dry }],
      template: shell("echo dry=$DRY_RUN"),
    });
  const option = (dry) => ({
    option: { options: [{ type: "Bool", name: "dry", bool: { default: dry, format: "YesNo" } }] },
  });
  const sweep = (dry) => jobConfig("sweep", "Allow", task(`echo dry=\${option.dry}`), option(dry));
  await ns.apply(purge(true), sweep(true), job("first", { configName: "sweep" }));
  const { name } = (await ns.run("purge")).metadata;
  await ns.cli("wait", "job/first");
  await ns.apply(purge(false), sweep(false));

  const [native, furiko] = await Promise.all([name, "job/first"].map((run) => ns.cli("rerun", run, "--logs")));
  expect([native.stdout, furiko.stdout]).toEqual(["dry=true\n", "dry=yes\n"]);
  expect(native.stderr).toContain(`DRY_RUN is "true", as in ${name}. Today's default is "false"`);

  const { page, visit } = await openDashboard(ns);
  await visit(`runs/errand/${name}`);
  await page.getByRole("region", { name: "Parameters" }).getByText("true").waitFor();
  await press(page, "Run again");
  await page.getByText(`As in the earlier run. Today's default is "false".`).waitFor();
  await expectToBeAccessible(page);
  await expectToFit(page, "rerun");
  await press(page, "Start run");
  await page.waitForURL((url) => !url.pathname.endsWith(name));
  await page.getByRole("log").getByText("dry=true").waitFor();
});

test("a resume that was canceled in the queue is run again with its run's values", async ({ ns }) => {
  const steps = [{ name: "deploy", template: shell("echo to $TARGET; false") }];
  await ns.apply(errand("ship", { parameters: [{ name: "TARGET", default: "staging" }], steps }));
  const resume = (await ns.run("ship", { parameters: { TARGET: "prod" } })).metadata.name;
  const queued = await ns.start("ship", { resume, startAfter: formatSeconds(Date.now() + HOUR) });
  await ns.untilObject("ErrandRun", queued, ({ status }) => status?.reason === "NotYetDue");
  await ns.cancel(queued);
  await ns.untilFinished(queued);
  // This one ends before the operator has looked up its values.
  const unresolved = (await ns.run("ship", { resume, cancel: true })).metadata.name;
  for (const run of [queued, unresolved])
    expect((await ns.cli("rerun", run, "--logs")).stdout).toBe("[deploy] to prod\n");
});

test("indexes go by their keys, a resume shows the earlier run's logs, and every start has one form", async ({
  ns,
}) => {
  const load = (check) =>
    errand("load", {
      parameters: [{ name: "TOKEN", type: "secret", required: true }],
      steps: [
        { name: "fetch", template: shell("echo fetched") },
        {
          name: "copy",
          parallel: { keys: ["orders", "refunds"], failFast: false },
          template: shell(`echo copied $ERRAND_KEY; ${check}`),
        },
        { name: "drop", when: "Failure", undoes: [], template: shell("true") },
      ],
    });
  await ns.apply(load("[ $ERRAND_KEY = orders ]"));
  await ns.untilObject("Errand", "load", ({ status }) => Boolean(status?.publicKey));
  const first = (await ns.cli("run", "load", "-p", "TOKEN=a", "--wait")).stdout.trim();
  expect((await ns.cli("get", first)).stdout).toMatch(/Index 1 \(refunds\).*copy +1 \(refunds\) /s);

  const [from, until] = [-HOUR, HOUR].map((offset) => formatSeconds(Date.now() + offset));
  await applyPolicy(ns, { freezes: [{ name: "now", from, until }] });
  await ns.apply(load("true"));
  const { page, visit } = await openDashboard(ns);
  await visit(`runs/errand/${first}`);
  await button(page, "Index 1 (refunds), attempt 1").waitFor();
  await page.getByText("Runs after a failure.").waitFor();
  await press(page, "Run again");
  await page.getByLabel("Start despite the freeze").waitFor();
  await press(page, "Close");
  await press(page, "Resume");
  await page.getByLabel("TOKEN").fill("b");
  await page.getByLabel("Start despite the freeze").check();
  await press(page, "Resume run");
  await untilBadge(page, "Succeeded");
  const second = page.url().split("/").at(-1);
  await ns.until(
    () => linesOf(page),
    (lines) => expect(lines).toEqual(["[copy/refunds] copied refunds"]),
  );

  // While the new choice has no answer, no line of the old one is left.
  await page.route("**/events?*", () => {});
  await page.getByLabel("Step", { exact: true }).selectOption("copy");
  await page.getByRole("log").getByText("Waiting for output").waitFor();
  await page.unrouteAll();
  await page.getByLabel("Index", { exact: true }).selectOption("0");
  await page.getByRole("status").getByRole("link", { name: first }).waitFor();
  expect(await linesOf(page)).toEqual(["[orders] copied orders"]);
  expect(await ns.cli("logs", second, "--step", "fetch")).toMatchObject({ code: 0, stdout: "fetched\n" });

  await visit(`runs/errand/${first}`);
  await page.getByText(`Cannot resume it: run ${second} has already resumed`).waitFor();
  expect(await button(page, "Resume").count()).toBe(0);
});

test("what a list shows can be found, is true of a finished run, and is marked when it is out of date", async ({
  ns,
}) => {
  const schedule = { cron: ["@yearly"], timeZone: "Asia/Tokyo" };
  await ns.apply(
    errand("migrate", { triggers: { once: { key: "v2" } }, template: shell("true") }),
    errand("report", { triggers: { schedule }, template: shell("true") }),
    jobConfig("sweep", "Allow", task("true")),
    keptnTask("orphan", "absent"),
  );
  const { page, url } = await openDashboard(ns);
  const untilRows = (...rows) =>
    ns.until(
      () => page.locator("a.name").allTextContents(),
      (shown) => expect(shown).toEqual(rows.map((row) => expect.stringContaining(row))),
    );
  await page.goto(url.href);
  for (const [words, row] of Object.entries({ jobconfig: "sweep", tokyo: "report", succeeded: "migrate" })) {
    await page.getByRole("searchbox").fill(words);
    await untilRows(row);
  }
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await page.getByRole("searchbox", { name: "Search runs" }).fill(`${ns.name}/migrate`);
  await untilRows("migrate");
  await page.getByText("Its one run for key v2").waitFor();

  await page.route("**/api/runs?*", () => {});
  await page.getByRole("searchbox").fill("orphan");
  await page.getByText("Stale", { exact: true }).waitFor();
  await untilRows("migrate");
  await page.unrouteAll();
  await untilRows("orphan");
  await page.getByText("Live", { exact: true }).waitFor();
  await ns.delete("KeptnTask", "orphan");
  await page.getByText("No run matches").waitFor();
});

test("a pod in which one container has ended says which goes on", async ({ ns }) => {
  const hold = await ns.hold();
  const [[task], [proxy]] = [shell("true"), shell(hold.script)].map(({ spec }) => spec.containers);
  await ns.apply(errand("meshed", { template: { spec: { containers: [task, { ...proxy, name: "proxy" }] } } }));
  const run = await ns.start("meshed");
  await ns.until(
    () => ns.cli("why", run),
    ({ stdout }) => stdout.includes("Container task has exited with code 0, and proxy has not ended"),
  );
});

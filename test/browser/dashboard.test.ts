import { expect } from "vitest";
import { jobConfig, task } from "../support/furiko.js";
import { configMap, dashboardUrl, envFrom, errand, shell, useOperator } from "../support/index.js";
import { shellDefinition } from "../support/keptn.js";
import { Quarks, quarksJob } from "../support/quarks.js";
import { press, untilBadge, useBrowser } from "./browser.js";
import { cableTo } from "./cable.js";

const { test } = useOperator({ dialects: ["quarks", "keptn", "furiko"] });
const openDashboard = useBrowser();

test("starts a run from the form, watches its logs, and cancels another", async ({ ns }) => {
  const markup = "<img src=x onerror=alert(1)>";
  const hold = await ns.hold();
  const { page, url } = await openDashboard(ns);
  await page.goto(url.href);
  await page.getByText(`No errands in ${ns.name} yet`).waitFor();
  await ns.apply(
    errand("greet", {
      parameters: [
        { name: "WHO", required: true },
        { name: "TIMES", type: "integer", default: 1 },
        { name: "TONE", type: "choice", values: ["warm", "dry"], default: "warm" },
        { name: "VIA", type: "choices", values: ["mail", "chat"] },
      ],
      template: shell(`echo "hello $WHO $TIMES $TONE $VIA"\n${hold.script}\necho goodbye`),
    }),
  );
  await page.getByRole("link", { name: "greet" }).click();
  await press(page, "Run");
  await page.getByLabel("WHO").fill(markup);
  await page.getByLabel("TIMES").fill("twice");
  await page.getByLabel("TONE").selectOption("dry");
  await page.getByLabel("chat").check();
  await press(page, "Start run");
  await page.getByRole("alert").getByText("TIMES must be a whole number").waitFor();
  await page.getByLabel("TIMES").fill("2");
  await page.getByRole("button", { name: "Start run" }).dblclick();

  const log = page.getByRole("log");
  await log.getByText(`hello ${markup} 2 dry chat`).waitFor();
  await untilBadge(page, "Running");
  expect(await log.textContent()).not.toContain("goodbye");
  await ns.until(() => hold.waiting === 1);
  hold.release();
  await log.getByText("goodbye").waitFor();
  await untilBadge(page, "Succeeded");

  await press(page, "Run again");
  expect(await page.getByLabel("WHO").inputValue()).toBe(markup);
  await press(page, "Start run");
  await untilBadge(page, "Running");
  await press(page, "Cancel");
  await press(page, "Cancel run");
  await untilBadge(page, "Canceled");

  const parameters = { WHO: markup, TIMES: "2", TONE: "dry", VIA: "chat" };
  expect(await ns.untilRuns("greet", 2)).toMatchObject([
    { spec: { parameters }, status: { phase: "Succeeded" } },
    { spec: { parameters }, status: { phase: "Canceled" } },
  ]);
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await page.getByLabel("phase").selectOption("Canceled");
  await ns.until(async () => (await page.getByRole("listitem").count()) === 1);
});

test("follows a shared link once signed in, keeps the graph live, and outlasts a restart", async ({ ns }) => {
  const template = shell("true", envFrom("ConfigMap", "settings"));
  await ns.apply(configMap("settings", { A: "1" }), errand("render", { template }));
  const { page, ui, url } = await openDashboard(ns);
  await page.goto(`${url.origin}/graph`);
  await page.getByText("This browser is not signed in").waitFor();
  const signIn = async (address) => {
    const other = await page.context().newPage();
    await other.goto(address.href);
    await other.getByText("Live", { exact: true }).waitFor();
    expect(other.url()).toBe(`${url.origin}/`);
    await other.close();
  };
  await signIn(url);
  await page.getByRole("link", { name: "settings ConfigMap" }).waitFor();
  await page.getByRole("link", { name: "render Idle" }).waitFor();
  await ns.start("render");
  await page.getByRole("link", { name: "render Succeeded" }).click();
  await press(page, "Suspend");
  await page.getByRole("dialog").getByRole("button", { name: "Suspend" }).click();
  await untilBadge(page, "Suspended");

  ui.child.kill();
  await page.getByRole("alert").getByText("Not live").waitFor();
  await ui.exited;
  await ns.patch("Errand", "render", { spec: { triggers: { suspend: false } } });
  const again = ns.startCli("ui", "--port", url.port);
  await signIn(await dashboardUrl(again));
  await untilBadge(page, "Succeeded");
  await ns.until(async () => (await page.getByRole("alert").count()) === 0);
  again.child.kill();
});

test("draws only the rows in sight, and is searched by keyboard", async ({ ns }) => {
  const names = Array.from({ length: 120 }, (_, n) => `job-${String(n).padStart(3, "0")}`);
  await Promise.all(names.map((name) => ns.create(errand(name, { template: shell("true") }))));
  const { page, url } = await openDashboard(ns);
  await page.setViewportSize({ width: 390, height: 700 });
  await page.goto(url.href);
  await page.getByRole("button", { name: "All 120" }).waitFor();
  await page.keyboard.press("End");
  await page.getByRole("link", { name: "job-119" }).waitFor();
  expect(await page.getByRole("listitem").count()).toBeLessThan(50);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(390);

  await page.keyboard.type("/job-07");
  await page.getByRole("button", { name: "All 10" }).waitFor();
  expect(page.url()).toBe(`${url.origin}/?q=job-07`);
  await page.getByRole("link", { name: "job-071" }).waitFor();
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await page.getByRole("heading", { name: "job-071" }).waitFor();
});

test("starts the work of other dialects, and offers only the actions that they have", async ({ ns }) => {
  await Quarks.in(ns);
  await ns.apply(quarksJob("older", "manual", shell("echo from quarks")), shellDefinition("check", "echo from keptn"));
  await ns.apply(jobConfig("report", "Allow", task("echo from furiko")));
  const { page, url } = await openDashboard(ns);
  for (const [name, printed, startAtFields] of [
    ["older", "from quarks", 0],
    ["check", "from keptn", 0],
    ["report", "from furiko", 1],
  ]) {
    await page.goto(url.href);
    await page.getByRole("link", { name }).click();
    await press(page, "Run");
    await page.getByText("with your own credentials").waitFor();
    expect(await page.getByLabel("Start at").count()).toBe(startAtFields);
    await press(page, "Start run");
    await page.getByRole("log").getByText(printed).waitFor();
    await untilBadge(page, "Succeeded");
    if (name !== "older") continue;
    // Its pod outlives its Job, and so must its log.
    await ns.untilGone("Job");
    await page.reload();
    await page.getByRole("log").getByText(printed).waitFor();
  }
});

test("says when the cluster is lost, and then catches up with the end of a long log", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(errand("chatty", { template: shell(`echo before\n${hold.script}\nseq 5000`) }));
  const run = await ns.start("chatty");
  const cable = await cableTo(ns);
  const { page, url } = await openDashboard(ns, "--kubeconfig", cable.kubeconfig);
  await page.goto(`${url.origin}/runs/errand/${ns.name}/${run}${url.hash}`);
  await page.getByRole("log").getByText("before").waitFor();

  cable.unplug();
  await page.getByRole("banner").getByText("cannot reach the cluster").waitFor();
  await page.getByRole("log").getByText("before").waitFor();
  hold.open();
  await ns.untilFinished(run);
  cable.plugIn();
  await page.getByRole("log").getByText("5000").waitFor();
  await untilBadge(page, "Succeeded");
  await page.getByText("These are the last 2,000 lines").waitFor();
  await ns.until(async () => (await page.getByRole("alert").count()) === 0);
});

test("filters and sorts by all that is true of an errand, not by the one state that it shows", async ({ ns }) => {
  const hold = await ns.hold();
  const parameters = [{ name: "HOLD", default: "no" }];
  const template = shell(`[ $HOLD = yes ] || exit 3\n${hold.script}`);
  await ns.apply(errand("calm", { template }), errand("sick", { parameters, overdueAfter: "1s", template }));
  await ns.run("sick");
  await ns.untilCondition("sick", "Overdue");
  const { page, url } = await openDashboard(ns);
  await page.goto(url.href);
  const untilRows = (...names) =>
    ns.until(
      () => page.locator("a.name").allTextContents(),
      (rows) => expect(rows).toEqual(names),
    );
  await press(page, "Overdue 1");
  await untilRows("sick");

  await ns.start("sick", { parameters: { HOLD: "yes" } });
  await press(page, "Running 1");
  await press(page, "Failed 1");
  await untilRows("sick");
  await page.getByRole("listitem").getByText("Last run failed").waitFor();
  await press(page, "All 2");
  await untilRows("sick", "calm");

  hold.open();
  await page.getByRole("button", { name: "Succeeded 1" }).waitFor();
  expect(await page.getByRole("button", { name: /^Failed/ }).count()).toBe(0);
});

test("shows a mistake in an errand's row and on its page, until it is mended", async ({ ns }) => {
  await ns.apply(errand("smoke", { triggers: { after: [{ errand: "migrate" }] }, template: shell("true") }));
  const { page, url } = await openDashboard(ns);
  await page.goto(url.href);
  await page
    .getByRole("listitem")
    .getByText(/Warning.*no Errand migrate/)
    .waitFor();
  await page.getByRole("link", { name: "smoke" }).click();
  const warning = page.getByRole("region", { name: "Now" }).getByText(/Warning.*no Errand migrate/);
  await warning.waitFor();
  await ns.apply(errand("migrate", { template: shell("true") }));
  await warning.waitFor({ state: "detached" });
});

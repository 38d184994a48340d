/** Someone with only a browser can finish the job, and is told what they cannot see. */
import { readFile } from "node:fs/promises";
import { expect } from "vitest";
import { DAY, formatSeconds, HOUR } from "../../src/model/time.js";
import { errand, shell, startErrand } from "../support/index.js";
import { useServedOperator } from "../support/served.js";
import { grant, tokenWith } from "../support/server.js";
import { button, expectToBeAccessible, expectToFit, press, untilBadge, useBrowser } from "./browser.js";
import { signIn, useSite } from "./site.js";

const suite = useServedOperator();
const { test } = suite;
const site = await useSite(suite);
const { newPage } = useBrowser();
const user = (name) => ({ kind: "User", name: `${name}@example.com` });
const ASKED = { requestedBy: "admin" };

async function prune(ns, ...runs) {
  for (const run of runs) {
    await ns.until(
      async () => (await suite.database.query("select from errand_runs where name = $1", run)).length === 1,
    );
    await ns.delete("ErrandRun", run);
    await ns.untilGone("ErrandRun", run);
  }
}

test("an archived run's whole log is read, searched and downloaded, and the run is explained and repeated", async ({
  ns,
}) => {
  const backup = (size) =>
    errand("backup", { parameters: [{ name: "SIZE", default: size }], template: shell("seq -f 'row %g;' $SIZE") });
  await ns.apply(backup("5000"));
  const { name } = (await ns.run("backup", ASKED)).metadata;
  await prune(ns, name);
  await ns.apply(backup("3"));
  await grant(ns, "ada", user("ada"), ["get", "start", "logs"], "backup");
  const page = await newPage(site.origins());
  await signIn(page, `${site.url}/runs/errand/${ns.name}/${name}`, "ada");
  const log = page.getByRole("log");
  await log.getByText("row 5000;").waitFor();
  await press(page, "From the start");
  await log.getByText("row 1;").waitFor();
  await press(page, "Later");
  await page.getByText("Lines 2,001 to 4,000.").waitFor();
  await page.getByRole("searchbox").fill("ROW 17;");
  await page.getByText("Matches in the whole log: 1.").waitFor();
  await expectToFit(page, "log-search");
  await log.getByRole("button", { name: "17" }).click();
  await log.getByText("row 16;").waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  expect(download.suggestedFilename()).toBe(`${name}.log`);
  expect(await readFile(await download.path(), "utf8")).toBe(
    Array.from({ length: 5000 }, (_, n) => `row ${n + 1};\n`).join(""),
  );
  expect(await page.getByRole("main").innerText()).not.toContain("errand logs");

  await press(page, "Run again");
  expect(await page.getByLabel("SIZE").inputValue()).toBe("5000");
  const env = {
    KUBECONFIG: ns.cluster.kubeconfig,
    ERRAND_SERVER: site.url,
    ERRAND_TOKEN: await tokenWith(ns, "reader", ["get"]),
  };
  const [why, rerun] = await Promise.all(
    ["why", "rerun"].map((command) => startErrand([command, name, "-n", ns.name], { env }).exited),
  );
  expect(why.stdout).toContain(`Run ${name} succeeded`);
  expect(rerun.stderr).toContain('SIZE is "5000"');
  await press(page, "Start run");
  const again = await ns.untilRuns("backup", 2);
  expect(again.map(({ spec }) => [spec.requestedBy, spec.parameters.SIZE]).sort()).toEqual([
    ["ada@example.com", "5000"],
    ["admin", "5000"],
  ]);
});

test("an upstream and a run that may not be seen are not said to be gone", async ({ ns }) => {
  const hold = await ns.hold();
  const after = ["payroll", "absent"].map((name) => ({ errand: name }));
  await ns.apply(
    errand("payroll", { template: shell("true") }),
    errand("report", { triggers: { after }, template: shell("true") }),
  );
  await ns.apply(errand("slow", { template: shell(`echo begun; ${hold.script}`) }));
  const run = await ns.start("slow", ASKED);
  await grant(ns, "bo", user("bo"), ["get", "logs"], "report", "absent", "slow");
  const token = await tokenWith(ns, "follower", ["get", "logs"], "slow");
  const following = startErrand(["logs", "-f", run, "-n", ns.name, "--server", site.url], {
    env: { ERRAND_TOKEN: token },
  });
  const page = await newPage(site.origins());
  await signIn(page, `${site.url}/graph`, "bo");
  await page.getByRole("link", { name: "payroll Not visible to you" }).waitFor();
  await page.getByRole("link", { name: "absent Does not exist" }).waitFor();

  await page.goto(`${site.url}/runs/errand/${ns.name}/${run}`);
  await page.getByRole("log").getByText("begun").waitFor();
  await ns.until(() => following.output().includes("begun"));
  await Promise.all([
    grant(ns, "bo", user("bo"), []),
    grant(ns, "follower", { kind: "ServiceAccount", name: "follower" }, []),
  ]);
  await page.getByRole("heading", { name: "Access is missing" }).waitFor();
  expect(await page.getByRole("main").innerText()).not.toMatch(/begun|deleted/);
  expect(await following.exited).toMatchObject({ code: 2, stderr: expect.stringContaining("you lack the verb get") });
});

test("an approver finds what waits for them, and each step that fails says so and can be tried again", async ({
  ns,
}) => {
  const spec = { approval: {}, parameters: [{ name: "WHY" }], template: shell("true") };
  await ns.apply(errand("restore", spec), errand("others", spec));
  const startAfter = formatSeconds(Date.now() + DAY);
  const [mine] = await Promise.all(["restore", "others"].map((name) => ns.start(name, { ...ASKED, startAfter })));
  await grant(ns, "cy-reads", user("cy"), ["get"], "others");
  await grant(ns, "cy", user("cy"), ["get", "start", "approve"], "restore");
  const page = await newPage(site.origins());
  await signIn(page, site.url, "cy");
  await page.getByRole("link", { name: "Approvals 1" }).click();
  await page.getByRole("link", { name: mine }).click();
  await page.getByText("It has 0 of 1 approvals").waitFor();
  expect(await page.getByRole("main").innerText()).not.toContain("errand approve");
  await page.route("**/approval?*", (route) => route.fulfill({ status: 502, json: { error: "a proxy hiccuped" } }), {
    times: 1,
  });
  await press(page, "Approve");
  await page.getByRole("dialog").getByText("A proxy hiccuped").waitFor();
  await page.getByRole("dialog").getByText("Not before").waitFor();
  await expectToBeAccessible(page);
  await press(page, "Approve run");
  await page.getByText("cy@example.com (1 of 1)").waitFor();

  await press(page, "Run again");
  await page.getByLabel("WHY").fill("a long story");
  await site.endSessions();
  await page.getByRole("heading", { name: "Your session has ended", includeHidden: true }).waitFor();
  await press(page, "Start run");
  const [tab] = await Promise.all([
    page.context().waitForEvent("page"),
    page.getByRole("link", { name: "Sign in again" }).click(),
  ]);
  await button(tab, "Sign out").waitFor();
  await tab.close();
  await press(page, "Start run");
  await page.getByRole("region", { name: "Parameters" }).getByText("a long story").waitFor();
  await untilBadge(page, "Queued");
  await page.getByRole("link", { name: "Approvals" }).click();
  await page.getByText("Nothing waits for your approval").waitFor();

  site.cut();
  await press(page, "Sign out");
  await page.getByRole("heading", { name: "You are still signed in" }).waitFor();
  site.mend();
  await press(page, "Try again");
  await button(page, "Sign in").waitFor();
});

test("a plan is read and approved, its step calls an errand, and a second plan is rejected", async ({ ns }) => {
  await ns.apply(
    errand("migrate", { parameters: [{ name: "DB" }], template: shell('echo "migrated $DB"') }),
    errand("release", {
      steps: [
        { name: "plan", results: ["DB"], template: shell("printf orders > $ERRAND_RESULT/DB") },
        { name: "lint", allowFailure: true, template: shell("false") },
        { name: "apply", approval: {}, errand: { name: "migrate", parameters: { DB: "$(DB)" } } },
      ],
    }),
  );
  await grant(ns, "di", user("di"), ["get", "logs", "approve"], "release", "migrate");
  const name = await ns.start("release", ASKED);
  const page = await newPage(site.origins());
  await signIn(page, `${site.url}/approvals`, "di");
  await page.getByRole("link", { name }).click();
  await press(page, "Approve");
  const dialog = page.getByRole("dialog", { name: `Approve step apply of ${name}?` });
  await dialog.getByRole("region", { name: "Result DB" }).getByText("orders").waitFor();
  await dialog.getByRole("region", { name: "Will run" }).getByText("migrated $DB").waitFor();
  await expectToFit(page, "approve-step");
  expect(await ns.list("ErrandRun")).toHaveLength(1);
  await press(page, "Approve step");
  await untilBadge(page, "Succeeded");
  const steps = page.getByRole("region", { name: "Steps" });
  await steps.getByText("Calls the errand migrate. Approved by di@example.com.").waitFor();
  await steps.getByText("Its failure is allowed.").waitFor();
  await expectToFit(page, "called");
  await steps.getByRole("link").click();
  await page.getByRole("log").getByText("migrated orders").waitFor();
  await page.getByRole("region", { name: "Details" }).getByRole("link", { name }).click();
  await steps.getByText("Calls the errand migrate.").waitFor();

  await page.goto(`${site.url}/runs/errand/${ns.name}/${await ns.start("release", ASKED)}`);
  await press(page, "Reject");
  await press(page, "Reject step");
  await untilBadge(page, "Failed");
  expect(await ns.list("ErrandRun")).toHaveLength(3);
});

test("the calendar has several days of history, from the cluster and the archive", async ({ ns }) => {
  const midnight = new Date().setUTCHours(0, 0, 0, 0);
  const slots = [midnight - 2 * DAY + 3 * HOUR, midnight - DAY + 3 * HOUR, midnight - DAY + 15 * HOUR];
  const triggers = { schedule: { cron: ["0 3,15 * * *"] }, suspend: true };
  const template = shell(`[ $ERRAND_SCHEDULED_AT != ${formatSeconds(slots[1])} ]`);
  await ns.apply(errand("nightly", { triggers, template }));
  const runs = [];
  for (const slot of slots)
    runs.push(
      (await ns.run("nightly", { ...ASKED, backfill: true, scheduledTime: formatSeconds(slot) })).metadata.name,
    );
  await prune(ns, runs[0], runs[1]);
  await grant(ns, "di", user("di"), ["get"]);
  const page = await newPage(site.origins(), { timezoneId: "UTC" });
  await signIn(page, `${site.url}/calendar`, "di");
  const slotList = page.getByRole("complementary").getByRole("region").first();
  for (const [place, phase] of ["Succeeded", "Failed", "Succeeded"].entries()) {
    await page.goto(`${site.url}/calendar?hour=${slots[place]}`);
    await slotList.getByText(phase, { exact: true }).waitFor();
    await slotList.getByRole("link").click();
    await page.getByRole("heading", { name: `${runs[place]} ${phase}` }).waitFor();
    expect(await page.getByText("This is the archive's copy").count()).toBe(place < 2 ? 1 : 0);
  }
});

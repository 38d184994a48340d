import { expect, onTestFinished } from "vitest";
import { DAY, formatSeconds, HOUR } from "../../src/model/time.js";
import { errand, shell, useOperator } from "../support/index.js";
import { expectToFit, press, untilBadge, useBrowser } from "./browser.js";

const { test } = useOperator();
const openDashboard = useBrowser();

async function applyPolicy(ns, spec) {
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": ns.name } };
  const metadata = { name: ns.name };
  await ns.apply({ apiVersion: "errand.dev/v1", kind: "ErrandPolicy", metadata, spec: { namespaceSelector, ...spec } });
  onTestFinished(() => ns.delete("ErrandPolicy", ns.name));
}

test("the calendar shows pile-ups, skips and freezes, and leads to the policy", async ({ ns }) => {
  const first = (Math.floor(Date.now() / HOUR) + 3) * HOUR;
  const cron = [`0 ${new Date(first).getUTCHours()} * * *`];
  const except = { dates: [formatSeconds(first + DAY).slice(0, 10)] };
  const template = shell("true");
  for (const name of ["orders", "users", "stock"]) {
    const schedule = { cron, ...(name === "stock" && { except }) };
    await ns.apply(errand(name, { triggers: { schedule }, template }, { labels: { tier: "backup" } }));
  }
  await ns.apply(errand("poll", { triggers: { schedule: { cron: ["* * * * *"] }, suspend: true }, template }));
  const freezes = [
    { name: "year-end", from: formatSeconds(first + 40 * HOUR), until: formatSeconds(first + 50 * HOUR) },
  ];
  await applyPolicy(ns, { selector: { matchLabels: { tier: "backup" } }, limit: 2, freezes });
  const { page, url } = await openDashboard(ns);
  await page.goto(`${url.origin}/calendar${url.hash}`);

  const hour = (name) => page.getByRole("button", { name }).first();
  await hour("3 slots, 3 in one minute").waitFor();
  await page.getByRole("region", { name: "Too frequent to draw" }).getByText("poll").waitFor();
  await hour(/3 slots, 1 skipped$/).click();
  await page.getByText("is in the schedule's except").waitFor();
  await hour("3 slots, 3 skipped, in a freeze").click();
  await ns.until(async () => (await page.getByText("Freeze year-end of ErrandPolicy").count()) === 3);
  await expectToFit(page, "calendar");

  await page.getByRole("region", { name: "Policies" }).getByRole("link", { name: ns.name }).click();
  await page.getByText("2 at once").waitFor();
  expect(await page.getByRole("region", { name: "Errands" }).getByRole("link").allTextContents()).toEqual(
    ["orders", "stock", "users"].map((name) => `${ns.name} / ${name}`),
  );
  await expectToFit(page, "policy");
});

test("a past slot shows how its run ended", async ({ ns }) => {
  const { metadata } = await ns.apply(errand("report", { template: shell("false") }));
  const slot = new Date(Date.parse(metadata.creationTimestamp) + 1000);
  const cron = [`${slot.getUTCSeconds()} ${slot.getUTCMinutes()} ${slot.getUTCHours()} * * *`];
  await ns.until(() => Date.now() > slot.getTime() + 1000);
  await ns.patch("Errand", "report", { spec: { triggers: { schedule: { cron }, suspend: true } } });
  await ns.run("report", { backfill: true, scheduledTime: formatSeconds(slot.getTime()) });
  const { page, url } = await openDashboard(ns);
  await page.goto(`${url.origin}/calendar${url.hash}`);
  await page.getByRole("button", { name: "1 slot, 1 failed" }).click();
  await page.getByRole("link", { name: `${ns.name} / report` }).click();
  await untilBadge(page, "Failed");
});

test("a run can override a freeze, and its log's tail outlasts its pod", async ({ ns }) => {
  const [from, until] = [-HOUR, HOUR].map((offset) => formatSeconds(Date.now() + offset));
  await applyPolicy(ns, { freezes: [{ name: "now", from, until }] });
  const triggers = { afterRollout: [{ kind: "Deployment", name: "api" }] };
  await ns.apply(errand("smoke", { triggers, history: { logTail: 2 }, template: shell("seq 5; false") }));
  const { page, visit } = await openDashboard(ns);
  await visit("errands/errand/smoke");
  await page.getByRole("region", { name: "Details" }).getByText("Deployment api").waitFor();
  await press(page, "Run");
  await page.getByLabel("Start despite the freeze").check();
  await press(page, "Start run");
  await untilBadge(page, "Failed");

  await ns.delete("Pod");
  await ns.untilGone("Pod");
  await page.reload();
  await page.getByText("Only the last lines are left").waitFor();
  expect(await page.getByRole("log").locator("div").allTextContents()).toEqual(["4", "5"]);
  expect(await ns.cli("logs", "smoke")).toMatchObject({ code: 0, stdout: "4\n5\n" });
});

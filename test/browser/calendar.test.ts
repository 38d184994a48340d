import { expect, onTestFinished } from "vitest";
import { DAY, formatSeconds, HOUR } from "../../src/model/time.js";
import { errand, shell, useOperator } from "../support/index.js";
import { applyPolicy, expectToBeAccessible, expectToFit, press, untilBadge, useBrowser } from "./browser.js";

const { test } = useOperator({ env: { ERRAND_POLICIES: "on" } });
const openDashboard = useBrowser();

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
  await expectToBeAccessible(page);
  await expectToFit(page, "calendar");

  await page.getByRole("region", { name: "Policies" }).getByRole("link", { name: ns.name }).click();
  await page.getByText("2 at once").waitFor();
  expect(await page.getByRole("region", { name: "Errands" }).getByRole("link").allTextContents()).toEqual(
    ["orders", "stock", "users"].map((name) => `${ns.name} / ${name}`),
  );
  await expectToFit(page, "policy");
});

test("the past comes from records, whatever is frozen or scheduled today", async ({ ns }) => {
  const slot = (Math.floor(Date.now() / HOUR) - 3) * HOUR;
  const triggers = { schedule: { cron: [`0 ${new Date(slot).getUTCHours()} * * *`] }, suspend: true };
  const scripts = { pruned: "true", broken: "false", never: "true" };
  for (const [name, script] of Object.entries(scripts))
    await ns.apply(errand(name, { triggers, template: shell(script) }));
  const backfill = (name) => ns.run(name, { backfill: true, scheduledTime: formatSeconds(slot) });
  const [{ metadata }] = await Promise.all(["pruned", "broken"].map(backfill));
  await ns.delete("ErrandRun", metadata.name);
  await ns.untilGone("ErrandRun", metadata.name);
  await applyPolicy(ns, {
    freezes: [{ name: "late", from: formatSeconds(slot - HOUR), until: formatSeconds(slot + HOUR) }],
  });
  const { page, url } = await openDashboard(ns);
  await page.goto(`${url.origin}/calendar${url.hash}`);
  const cell = page.getByRole("button", { name: /: 2 slots, 1 failed$/ });
  expect(await cell.innerText()).toBe("✕ 1 of 2");
  await cell.click();
  await page
    .getByRole("listitem")
    .filter({ hasText: "pruned Succeeded" })
    .getByText("Its run has been pruned")
    .waitFor();
  await page.getByRole("link", { name: `${ns.name} / broken` }).click();
  await untilBadge(page, "Failed");
});

test("the hours keep their rows when the clock changes, and are one stop for the keyboard on a phone", async ({
  ns,
}) => {
  const schedule = { cron: ["0 5,9 * * *"], timeZone: "America/New_York" };
  await ns.apply(errand("early", { triggers: { schedule }, template: shell("true") }));
  const { url } = await openDashboard(ns);
  const page = await openDashboard.newPage([url.origin], {
    timezoneId: schedule.timeZone,
    viewport: { width: 375, height: 667 },
  });
  // The clocks go forward on the second Sunday of March.
  const eighth = Date.UTC(new Date().getUTCFullYear() + 1, 2, 8, 17);
  await page.clock.setFixedTime(eighth + ((7 - new Date(eighth).getUTCDay()) % 7) * DAY);
  await page.goto(`${url.origin}/calendar${url.hash}`);
  const rowOf = (hour) =>
    page.getByRole("row").filter({ has: page.getByRole("rowheader", { name: hour, exact: true }) });
  await ns.until(async () => (await rowOf("5:00").getByRole("button").count()) === 7);
  expect(await rowOf("2:00").locator(".hour").count()).toBe(6);

  await page.getByRole("button", { name: "Later" }).focus();
  for (const key of ["Tab", "ArrowRight", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  const chosen = page.getByRole("region", { name: /^Tue.* 9:00/ }).getByRole("link");
  await ns.until(async () => (await chosen.boundingBox()).y < 667);
  expect(await page.locator('.week [tabindex="0"]').count()).toBe(1);
});

test("a policy lists who holds its places and who waits, and says when no operator applies it", async ({ ns }) => {
  const hold = await ns.hold();
  for (const name of ["first", "second"]) await ns.apply(errand(name, { template: shell(hold.script) }));
  await applyPolicy(ns, { limit: 1 });
  const holder = await ns.start("first");
  await ns.until(() => hold.waiting === 1);
  const waiter = await ns.start("second");
  const { page, url } = await openDashboard(ns);
  await page.goto(`${url.origin}/policies/${ns.name}${url.hash}`);
  await page.getByRole("region", { name: "Holding a place" }).getByRole("link", { name: holder }).waitFor();
  await page.getByRole("region", { name: "In line" }).getByRole("link", { name: waiter }).waitFor();
  expect(await page.getByText("No operator applies").count()).toBe(0);
  await expectToFit(page, "places");

  // The operators of other tests serve policies, so they are kept from reporting on this one.
  const metadata = { name: `${ns.name}-idle` };
  const apiVersion = "admissionregistration.k8s.io/v1";
  const rule = { apiGroups: ["errand.dev"], apiVersions: ["*"], operations: ["*"], resourceNames: [metadata.name] };
  const spec = {
    matchConstraints: { resourceRules: [{ ...rule, resources: ["errandpolicies", "errandpolicies/status"] }] },
    validations: [{ expression: "request.?subResource.orValue('') != 'status'" }],
  };
  const guards = [
    { apiVersion, kind: "ValidatingAdmissionPolicy", metadata, spec },
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata,
      spec: { policyName: metadata.name, validationActions: ["Deny"] },
    },
  ];
  const freezes = [{ name: "always", cron: "0 * * * *", duration: "1h" }];
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": ns.name } };
  const idle = { apiVersion: "errand.dev/v1", kind: "ErrandPolicy", metadata, spec: { namespaceSelector, freezes } };
  onTestFinished(() => Promise.all([idle, ...guards].map(({ kind }) => ns.delete(kind, metadata.name))));
  await ns.apply(...guards);
  await ns.until(async () => {
    await ns.delete("ErrandPolicy", metadata.name);
    await ns.apply(idle);
    const tried = await ns.kubectl(
      "patch",
      "errandpolicy",
      metadata.name,
      "--subresource=status",
      "--type=merge",
      "-p",
      '{"status":{"observedGeneration":0}}',
    );
    return tried.stderr.includes("denied") && !(await ns.get("ErrandPolicy", metadata.name)).status.installs;
  });
  await page.goto(`${url.origin}/policies/${metadata.name}`);
  await page.getByText("No operator applies this policy").waitFor();
  expect(await page.getByText("Freeze always of").count()).toBe(0);
});

test("a freeze of hours in a row says when work may really start", async ({ ns }) => {
  await ns.apply(errand("report", { triggers: { schedule: { cron: ["30 9 * * *"] } }, template: shell("true") }));
  await applyPolicy(ns, { freezes: [{ name: "day", cron: "0 0-15,17-23 * * *", duration: "1h" }] });
  expect((await ns.cli("next", "report", "-c", "1")).stdout).toMatch(/Freeze day .* lasts until [\d-]+T16:00:00Z/);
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

import { expect } from "vitest";
import { errand, shell, useOperator } from "../support/index.js";
import { button, untilBadge, useBrowser } from "./browser.js";
import { cableTo, relayTo } from "./cable.js";

const { test } = useOperator();
const openDashboard = useBrowser();

test("keeps twenty windows on a run live at once", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(errand("slow", { template: shell(`echo before\n${hold.script}\necho after`) }));
  const run = await ns.start("slow");
  const { page, addressOf } = await openDashboard(ns);
  await page.emulateMedia({ reducedMotion: "reduce" });
  await page.goto(addressOf(`runs/errand/${run}`));
  // Windows that a page opens share its process, which keeps the test light. They share its connections either way.
  const windows = [page];
  while (windows.length < 20) {
    const [opened] = await Promise.all([page.waitForEvent("popup"), page.evaluate(() => void open(location.href))]);
    await opened.emulateMedia({ reducedMotion: "reduce" });
    windows.push(opened);
  }
  for (const each of windows) await each.getByRole("log").getByText("before").waitFor();
  hold.open();
  for (const each of windows) {
    await each.getByRole("log").getByText("after").waitFor();
    expect(await each.evaluate(() => document.hidden)).toBe(false);
  }
});

test("is marked stale when either connection hangs without closing, and live only once it has caught up", async ({
  ns,
}) => {
  await ns.apply(errand("backup", { template: shell("true") }));
  const cable = await cableTo(ns);
  const { page, url, origins, addressOf } = await openDashboard(ns, "--kubeconfig", cable.kubeconfig);
  const tunnel = await relayTo(url);
  origins.push(`http://${tunnel.host}`);
  const remote = await page.context().newPage();
  await page.goto(addressOf("errands/errand/backup"));
  await remote.goto(addressOf("errands/errand/backup").replace(url.host, tunnel.host));
  for (const each of [page, remote]) await button(each, "Run").waitFor();

  cable.hang();
  tunnel.hang();
  await ns.patch("Errand", "backup", { spec: { triggers: { suspend: true } } });
  await page
    .getByRole("alert")
    .getByText(/Not live since .*cannot reach the cluster \(no answer within 7 s/)
    .waitFor();
  await remote
    .getByRole("alert")
    .getByText(/Not live since .*no answer from "errand ui"/)
    .waitFor();
  for (const each of [page, remote]) {
    await each.getByText("Stale", { exact: true }).waitFor();
    expect(await button(each, "Run").count()).toBe(0);
  }

  cable.plugIn();
  await page.getByText("Live", { exact: true }).waitFor();
  const headers = { authorization: `Bearer ${url.hash.replace("#token=", "")}` };
  const answer = await fetch(`${url.origin}/api/errands/errand/${ns.name}/backup`, { headers });
  expect((await answer.json()).definition.suspended).toBe(true);
  await untilBadge(page, "Suspended");
  await button(page, "Run").waitFor();
});

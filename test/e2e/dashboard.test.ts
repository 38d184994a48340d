/** The page, in Chromium, with a real kubelet's logs and its way of stopping a pod. */
import { expect } from "vitest";
import { press, untilBadge, useBrowser } from "../browser/browser.js";
import { errand, shell, useOperator } from "../support/index.js";

const { test } = useOperator();
const openDashboard = useBrowser();

test("follows and searches a running pod's log, cancels it, and keeps its last words", async ({ ns }) => {
  const script = "trap 'echo stopping; exit 1' TERM; seq 3000; echo ready; sleep 300 & wait";
  await ns.apply(errand("chatty", { template: shell(script) }));
  const { page, visit } = await openDashboard(ns);
  await visit("errands/errand/chatty");
  await press(page, "Run");
  await press(page, "Start run");
  const log = page.getByRole("log");
  await log.getByText("ready").waitFor();
  await page.getByRole("searchbox").fill("777");
  await page.getByText("Matches in the whole log: 3.").waitFor();
  await page.getByRole("searchbox").fill("");

  await press(page, "Cancel");
  await press(page, "Cancel run");
  await untilBadge(page, "Canceled");
  await log.getByText("stopping").waitFor();
  expect(await ns.list("Pod")).toMatchObject([{ status: { phase: "Failed" } }]);
});

import { configMap, envFrom, errand, shell, useOperator } from "../support/index.js";
import { expectToFit, untilBadge, useBrowser } from "./browser.js";

const { test } = useOperator();
const openDashboard = useBrowser();

test("the pages of errands and runs fit a phone and a desktop, with long names and messages", async ({ ns }) => {
  const name = "render-the-settings-of-every-shop-in-every-region";
  const template = shell(`echo ${"a-long-line-".repeat(20)}; exit 3`, envFrom("ConfigMap", "settings"));
  await ns.apply(
    configMap("settings", { A: "1" }),
    errand(name, { template, triggers: { schedule: { cron: ["@yearly"] } } }),
  );
  const run = (await ns.run(name)).metadata.name;
  const { page, url } = await openDashboard(ns);
  const link = (text) => page.getByRole("link", { name: text }).first();
  await page.goto(url.href);
  await link(name).waitFor();
  await expectToFit(page, "overview");
  await link(name).click();
  await untilBadge(page, "Failed");
  await expectToFit(page, "errand");

  await page.goto(`${url.origin}/graph`);
  await link("settings ConfigMap").waitFor();
  await expectToFit(page, "graph");
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await link(run).waitFor();
  await expectToFit(page, "runs");
  await link(run).click();
  await page.getByText("a-long-line-a-long-line").first().waitFor();
  await expectToFit(page, "run");
});

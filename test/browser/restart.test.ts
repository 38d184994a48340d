/** An open page outlasts a restart of `errand dev`, and of the API server alone. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { processesWith } from "../support/dev-pods.js";
import { Cluster, dashboardUrl, errand, shell, startErrand, startLocalCluster, until } from "../support/index.js";
import { Objects } from "../support/objects.js";
import { useBrowser } from "./browser.js";

const { newPage } = useBrowser();
const job = (name) => errand(name, { template: shell("true") });

test("the page of errand dev carries on when that is started again", async () => {
  const dir = await mkdtemp(join(tmpdir(), "errand-test-"));
  const start = () => startErrand(["dev", "--dir", dir, "--dialects", ""]);
  const apply = async (name) => new Objects(await Cluster.connect(join(dir, "kubeconfig")), "default").apply(job(name));
  let dev = start();
  onTestFinished(async () => {
    dev.child.kill();
    await dev.exited;
    await until(() => processesWith(dir).length === 0);
    await rm(dir, { recursive: true, force: true });
  });
  const url = await dashboardUrl(dev);
  const page = await newPage([url.origin]);
  await page.goto(url.href);
  await apply("before");
  await page.getByRole("link", { name: "before" }).waitFor();

  dev.child.kill();
  await page.getByText('no answer from "errand dev"').waitFor();
  await dev.exited;
  dev = start();
  expect(await dashboardUrl(dev)).toEqual(url);
  await apply("after");
  await page.getByRole("link", { name: "after" }).waitFor();
  await page.getByText("Live", { exact: true }).waitFor();
});

test("a page is stale while the API server restarts, never empty or refused, and then catches up", async () => {
  const { cluster, controlPlane, stop } = await startLocalCluster();
  onTestFinished(stop);
  const ns = new Objects(cluster, "default");
  await ns.apply(job("backup"));
  const ui = startErrand(["ui", "--port", "0", "--kubeconfig", cluster.kubeconfig]);
  onTestFinished(() => void ui.child.kill());
  const url = await dashboardUrl(ui);
  const page = await newPage([url.origin]);
  await page.goto(`${url.origin}/errands/errand/default/backup${url.hash}`);
  await page.getByRole("button", { name: "Run" }).waitFor();
  const heading = await page.getByRole("heading", { level: 1 }).elementHandle();

  await Promise.all([controlPlane.restart(), page.getByText("Stale", { exact: true }).waitFor()]);
  await until(() => ns.patch("Errand", "backup", { spec: { parameters: [{ name: "ADDED" }] } }).catch(() => false));
  await page.getByText("ADDED").waitFor();
  await page.getByText("Live", { exact: true }).waitFor();
  await page.getByRole("button", { name: "Run" }).waitFor();
  expect(await heading.evaluate((element) => element.isConnected)).toBe(true);
});

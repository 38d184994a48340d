import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { findProgram } from "../../src/dev/process.js";
import { dashboardUrl, type Namespace } from "../support/index.js";

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const press = (page: Page, name: string) => button(page, name).click();
export const untilBadge = (page: Page, state: string) =>
  page.getByRole("heading", { level: 1 }).getByText(state).waitFor();

/** With ERRAND_TEST_SCREENSHOTS set to a folder, saves the page there: narrow and wide, dark and light. */
export async function expectToFit(page: Page, name: string): Promise<void> {
  const folder = process.env.ERRAND_TEST_SCREENSHOTS;
  for (const width of [375, 1280]) {
    await page.setViewportSize({ width, height: 720 });
    for (const colorScheme of folder ? (["dark", "light"] as const) : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${folder}/${name}-${width}-${colorScheme}.png`, fullPage: true });
    }
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
  }
}

/** By all of axe's rules, and in the dark theme by that for contrast again. */
export async function expectToBeAccessible(page: Page): Promise<void> {
  await page.evaluate(axe.source);
  for (const [colorScheme, runOnly] of [
    ["dark", ["color-contrast"]],
    ["light", undefined],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(
      (runOnly) => window.axe.run({ runOnly, resultTypes: ["violations"] }),
      runOnly,
    );
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    expect.soft(found, `${page.url()} in the ${colorScheme} theme`).toEqual([]);
  }
}

/** A policy for the test's namespace, under its name. Resolves once an operator applies it. */
export async function applyPolicy(ns: Namespace, spec: object): Promise<void> {
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": ns.name } };
  const metadata = { name: ns.name };
  await ns.apply({ apiVersion: "errand.dev/v1", kind: "ErrandPolicy", metadata, spec: { namespaceSelector, ...spec } });
  onTestFinished(() => ns.delete("ErrandPolicy", ns.name));
  await ns.untilObject("ErrandPolicy", ns.name, ({ status }) => status.installs !== undefined);
}

/** Runs Chromium for the length of the file. The function it gives serves a namespace's dashboard to a new profile. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = findProgram("chromium") ?? findProgram("chromium-browser") ?? findProgram("google-chrome");
    if (!executablePath) throw new Error("These tests need chromium on PATH");
    browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  });
  afterAll(() => browser?.close());

  /** A new profile, which may call only these origins. */
  async function newPage(origins: readonly string[], options?: BrowserContextOptions): Promise<Page> {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(Number(process.env.ERRAND_TEST_TIMEOUT_MS ?? 90_000));
    const faults: string[] = [];
    context.on("weberror", (thrown) => faults.push(String(thrown.error())));
    context.on("console", (said) => /Content Security|Trusted/.test(said.text()) && faults.push(said.text()));
    context.on("request", (sent) => origins.includes(new URL(sent.url()).origin) || faults.push(sent.url()));
    onTestFinished(async ({ task }) => {
      // A locator that times out says nothing of what was there in its place.
      for (const page of task.result?.state === "fail" ? context.pages() : [])
        console.error(`${page.url()} showed:\n${(await page.locator("body").innerText()).slice(0, 3000)}`);
      await context.close();
      expect(faults).toEqual([]);
    });
    return context.newPage();
  }

  const openDashboard = async (ns: Namespace, ...flags: string[]) => {
    const ui = ns.startCli("ui", "--port", "0", ...flags);
    onTestFinished(() => void ui.child.kill());
    const url = await dashboardUrl(ui);
    const origins = [url.origin];
    const page = await newPage(origins);
    /** `path` is such as `runs/errand/NAME`, without the namespace. */
    const addressOf = (path: string) => `${url.origin}/${path.replace(/\/(?=[^/]*$)/, `/${ns.name}/`)}${url.hash}`;
    return { page, ui, url, origins, addressOf, visit: (path: string) => page.goto(addressOf(path)) };
  };
  return Object.assign(openDashboard, { newPage });
}

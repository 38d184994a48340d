import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { findProgram } from "../../src/dev/process.js";
import { dashboardUrl, type Namespace } from "../support/index.js";

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const press = (page: Page, name: string) => button(page, name).click();
export const untilBadge = (page: Page, state: string) =>
  page.getByRole("heading", { level: 1 }).getByText(state).waitFor();

/** With ERRAND_TEST_SCREENSHOTS set to a folder, saves the page there, wide and narrow. */
export async function expectToFit(page: Page, name: string): Promise<void> {
  const folder = process.env.ERRAND_TEST_SCREENSHOTS;
  for (const width of [390, 1280]) {
    await page.setViewportSize({ width, height: 720 });
    if (folder) await page.screenshot({ path: `${folder}/${name}-${width}.png`, fullPage: true });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
  }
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
    onTestFinished(async () => {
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

import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { findProgram } from "../../src/dev/process.js";
import { dashboardUrl, type Namespace } from "../support/index.js";

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const press = (page: Page, name: string) => button(page, name).click();
export const untilBadge = (page: Page, state: string) =>
  page.getByRole("heading", { level: 1 }).getByText(state).waitFor();

/** Runs Chromium for the length of the file. The function it gives serves a namespace's dashboard to a new profile. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = findProgram("chromium") ?? findProgram("chromium-browser") ?? findProgram("google-chrome");
    if (!executablePath) throw new Error("These tests need chromium on PATH");
    browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  });
  afterAll(() => browser?.close());

  return async (ns: Namespace, ...flags: string[]) => {
    const ui = ns.startCli("ui", "--port", "0", ...flags);
    const url = await dashboardUrl(ui);
    const context = await browser.newContext();
    context.setDefaultTimeout(Number(process.env.ERRAND_TEST_TIMEOUT_MS ?? 90_000));
    const faults: string[] = [];
    context.on("weberror", (thrown) => faults.push(String(thrown.error())));
    context.on("console", (said) => /Content Security|Trusted/.test(said.text()) && faults.push(said.text()));
    const origins = [url.origin];
    context.on("request", (sent) => origins.includes(new URL(sent.url()).origin) || faults.push(sent.url()));
    onTestFinished(async () => {
      await context.close();
      ui.child.kill();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    /** `path` is such as `runs/errand/NAME`, without the namespace. */
    const addressOf = (path: string) => `${url.origin}/${path.replace(/\/(?=[^/]*$)/, `/${ns.name}/`)}${url.hash}`;
    return { page, ui, url, origins, addressOf, visit: (path: string) => page.goto(addressOf(path)) };
  };
}

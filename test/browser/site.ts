import { once } from "node:events";
import { createServer, request } from "node:http";
import type { Page } from "playwright-core";
import { afterAll, beforeAll } from "vitest";
import { type IdentityProvider, startIdentityProvider } from "../support/identity-provider.js";
import { freePort } from "../support/metrics.js";
import type { ServedSuite } from "../support/served.js";
import type { Server } from "../support/server.js";
import { button, press } from "./browser.js";

/** Two replicas of the server behind a balancer that takes them in turn, and their identity provider. */
export async function useSite({ serve, operator }: ServedSuite, flags: readonly string[] = []) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  let provider: IdentityProvider;
  let replicas: Server[] = [];
  let [turn, isCut] = [0, false];
  const balancer = createServer((incoming, outgoing) => {
    if (isCut) return void outgoing.destroy();
    const { method, headers } = incoming;
    const onward = request(replicas[turn++ % replicas.length].url + incoming.url, { method, headers }, (answer) => {
      answer.on("error", () => outgoing.destroy()).pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
    outgoing.on("close", () => onward.destroy());
  });
  async function replace(): Promise<void> {
    const old = replicas;
    replicas = await Promise.all([1, 2].map(() => serve([...provider.args, ...flags], provider.env)));
    for (const { child } of old) child.kill("SIGKILL");
  }
  beforeAll(async () => {
    provider = await startIdentityProvider(url);
    await replace();
    await once(balancer.listen(port, "127.0.0.1"), "listening");
  });
  afterAll(() => {
    balancer.close().closeAllConnections();
    provider.close();
  });
  return {
    url,
    replace,
    origins: () => [url, provider.issuer],
    cut(): void {
      isCut = true;
      balancer.closeAllConnections();
    },
    mend(): void {
      isCut = false;
    },
    async endSessions(): Promise<void> {
      const system = await operator.system();
      for (const { metadata } of await system.list("Lease"))
        if (metadata.name.startsWith("errand-session-")) await system.delete("Lease", metadata.name);
    },
  };
}

export async function signIn(page: Page, address: string, name: string): Promise<void> {
  await page.goto(address);
  await press(page, "Sign in");
  await page.locator("input[name=name]").fill(name);
  await page.keyboard.press("Enter");
  await button(page, "Sign out").waitFor();
}

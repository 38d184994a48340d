import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { isDeepStrictEqual } from "node:util";
import { until } from "./until.js";

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export async function scrape(port: number): Promise<string> {
  return (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
}

/** The values of a metric's series that have all these labels. */
export function valuesOf(scraped: string, metric: string, labels: Record<string, string> = {}): number[] {
  const pairs = Object.entries(labels).map(([name, value]) => new RegExp(`[{,]${name}="${value}"`));
  return scraped
    .split("\n")
    .filter((line) => line.split(/[{ ]/)[0] === metric && pairs.every((pair) => pair.test(line)))
    .map((line) => Number(line.split(" ").at(-1)));
}

/** The operator counts a write when its reply comes, and a test can have seen the write before that. */
export function untilValues(port: number, metric: string, labels: Record<string, string>, want: number[]) {
  return until(
    async () => valuesOf(await scrape(port), metric, labels),
    (found) => isDeepStrictEqual(found, want),
    { explain: () => `Wanted ${JSON.stringify(want)} of ${metric}` },
  );
}

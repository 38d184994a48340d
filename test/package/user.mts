/** A user's program. It is compiled against an installed package, with no other types at hand. */
import { connect, type Errand, ErrandError, type ErrandRun } from "errand";

export const manifests: [Errand, ErrandRun] = [
  { apiVersion: "errand.dev/v1", kind: "Errand", metadata: {}, spec: { script: { runtime: "shell", source: "true" } } },
  // @ts-expect-error: a run names its errand
  { apiVersion: "errand.dev/v1", kind: "ErrandRun", metadata: {}, spec: {} },
];

const errands = await connect();
const run = await errands.start("make-url");
for await (const { text } of run.logs()) console.log(`The library read: ${text}`);
await run.wait();
const missing: unknown = await errands.start("no-such-errand").catch((error: unknown) => error);
if (!(missing instanceof ErrandError && missing.code === "NotFound")) throw missing;
errands.close();

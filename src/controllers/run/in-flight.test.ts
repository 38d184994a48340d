import { expect, test } from "vitest";
import { systemClock } from "../../kube/clock.js";
import { LaneLimiter } from "../../kube/queue/limiter.js";
import { InFlight } from "./in-flight.js";

/** Each status write waits for its turn behind another request, and news comes meanwhile. */
function busyClient() {
  const time = { elapsed: 0 };
  const inFlight = new InFlight("run", { ...systemClock, elapsed: () => time.elapsed }, () => {});
  const limiter = new LaneLimiter(1, 1);
  const writeAt = async (elapsed, hasNews = true) => {
    time.elapsed = elapsed;
    const free = await limiter.acquire({ lane: "ns" });
    const written = inFlight.reconcile(() =>
      inFlight.unlessOutdated(({ queueSignal: signal }) => limiter.run({ lane: "ns", signal }, async () => "sent")),
    );
    if (hasNews) inFlight.outdate();
    free();
    return written;
  };
  return { inFlight, writeAt };
}

test("a status that is outdated before its turn is not sent, and the next one is", async () => {
  const { inFlight, writeAt } = busyClient();
  expect([await writeAt(0), await writeAt(1, false), inFlight.isEmpty]).toEqual([undefined, "sent", true]);
});

test("an object that never stops changing has its status written every 30 s", async () => {
  const { writeAt } = busyClient();
  const sent = [await writeAt(0), await writeAt(29_000), await writeAt(30_000), await writeAt(31_000)];
  expect(sent).toEqual([undefined, undefined, "sent", undefined]);
});

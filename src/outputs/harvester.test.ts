import { Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../kube/clock.js";
import { COLLECTOR_CONTAINER } from "../model/collector.js";
import { invalid, ok } from "../model/result.js";
import { Harvester } from "./harvester.js";

const podIn = (namespace) => ({
  metadata: { namespace, uid: "uid" },
  status: { initContainerStatuses: [{ name: COLLECTOR_CONTAINER, state: { terminated: {} } }] },
});

test("log reads that hang are few, hold up no other namespace, and end with their runs", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const hanging = [];
  const logs = async ({ namespace }, { signal }) => {
    if (namespace === "other") return Readable.from(["whole"]);
    hanging.push(signal);
    return new Promise((_resolve, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  };
  const keys = { unseal: async (sealed) => (sealed ? ok(sealed) : invalid("OutputLost", "")) };
  const harvester = new Harvester({ logs }, systemClock, keys);
  const runs = Array.from({ length: 500 }, (_, n) => `${n}`);
  const reads = Promise.allSettled(runs.map((run) => harvester.open(run, podIn(`hung-${run % 50}`), 0)));
  const other = harvester.open("other", podIn("other"), 0);
  await vi.advanceTimersByTimeAsync(500);
  expect(await other).toEqual(ok("whole"));
  expect(hanging.length).toBeLessThanOrEqual(8 + 50);
  for (const run of runs) harvester.drop(run);
  expect((await reads).map(({ status }) => status)).not.toContain("fulfilled");
  expect(hanging.filter(({ aborted }) => !aborted)).toEqual([]);
});

import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { systemClock } from "../../kube/clock.js";
import { ApiError } from "../../kube/errors.js";
import { pods } from "../../kube/objects.js";
import { ByteBudget } from "../../kube/queue/byte-budget.js";
import { createWorkloads } from "./workloads.js";

/** Counts the manifests from their rendering to the reply. */
function operator(answer = () => {}) {
  const counts = { rendered: 0, held: 0, peak: 0 };
  const withdrawal = new AbortController();
  const attempt = () => {
    counts.rendered++;
    counts.peak = Math.max(counts.peak, ++counts.held);
    return { workload: { resource: pods, manifest: { metadata: {} } } };
  };
  const ensure = async (_resource, object) => {
    await nextTurn();
    counts.held--;
    answer(withdrawal);
    return { object: { metadata: { ...object.metadata, uid: "pod" } } };
  };
  const context = {
    dialect: { runs: { attempt } },
    reader: { ask: async (question) => question() },
    writer: { ensure, manifests: new ByteBudget() },
    observer: { traceparent() {} },
    cache: { get: () => true },
    inFlight: { expected: new Map() },
    clock: systemClock,
  };
  const launch = (namespace, count, bytes) => {
    const attempts = Array.from({ length: count }, (_, index) => ({ name: `pod-${index}` }));
    const run = { state: { work: "x".repeat(bytes), steps: [] } };
    const action = { attempts, plan: { kind: "Pod" } };
    return createWorkloads(context, { metadata: { namespace, uid: "run" } }, run, action, {
      queueSignal: withdrawal.signal,
    });
  };
  return { counts, launch };
}

test.each([
  [1, 400, 1000, 12],
  [1, 400, 250_000, 5],
  [1, 1000, 860 * 1024, 2],
  [10, 100, 860 * 1024, 10],
])("%i runs of %i pods of %i bytes hold %i manifests at once", async (runs, count, bytes, peak) => {
  const { counts, launch } = operator();
  await Promise.all(Array.from({ length: runs }, (_, n) => launch(`ns-${n}`, count, bytes)));
  expect(counts.rendered).toBe(runs * count);
  // Should the test be stalled, each namespace is given one more.
  expect(counts.peak).toSatisfy((held) => held >= peak && held <= peak + runs);
});

test("no more is sent once the creates are withdrawn", async () => {
  const { counts, launch } = operator((withdrawal) => withdrawal.abort());
  await launch("ns", 100, 1);
  expect(counts.rendered).toBe(12);
});

test("a webhook that is down is reported before every pod has waited for it", async () => {
  const { launch } = operator(() => {
    throw new ApiError(500);
  });
  expect((await launch("ns", 100, 1)).createsRefused.size).toBe(12);
});

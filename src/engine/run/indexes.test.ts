import { expect, test } from "vitest";
import { attemptWith, because, podPlan } from "../../../test/support/engine.js";
import { NO_RETRY } from "../../model/plan.js";
import { decided, latestAttempts, nextAttempts } from "./indexes.js";
import { rulesOf } from "./kinds/workload.js";

const error = because("Error", "Exit 3");
const done = (index, others) => attemptWith("succeeded", { index, ...others });
const failed = (index, others) => attemptWith("failed", { index, why: error, exitCode: 3, ...others });
const lost = (reason, number) => attemptWith("lost", { number, exitCode: 3, why: because(reason, "Gone") });
const [twice, excusing] = [{ retry: { maxAttempts: 2 } }, { retry: { disruptions: 2 } }];
const excepting = { retry: { maxAttempts: 2, exceptExitCodes: [3] } };
const stoppedRest = ". The other indexes were stopped, since all must succeed";

test.each([
  ["nothing yet", {}, [attemptWith()], undefined],
  ["one success", {}, [done(0)], "Succeeded Succeeded: The task succeeded"],
  ["in its kind's words", { successMessage: "Restarted" }, [done(0, { why: error })], "Succeeded Succeeded: Restarted"],
  ["all of several", { indexes: 2 }, [done(1), done(0)], "Succeeded Succeeded: 2 of 2 indexes succeeded"],
  ["not some", { indexes: 2 }, [done(1)], undefined],
  [
    "any one, if that is enough",
    { indexes: 2, until: "AnySucceeds" },
    [failed(0), done(1)],
    "Succeeded Succeeded: 1 of 2 indexes succeeded",
  ],
  ["not a failure, then", { indexes: 2, until: "AnySucceeds" }, [failed(0)], undefined],
  ["no indexes at all", { indexes: 0, until: "AnySucceeds" }, [], "Succeeded Succeeded: 0 of 0 indexes succeeded"],
  ["a failure", {}, [attemptWith("failed")], "Failed Failed: The task failed"],
  ["refused results", { ...twice, results: {} }, [done(0, { why: error })], "Failed Error: Exit 3"],
  ["which a failure's reason is not", { ...twice, results: {} }, [failed(0)], undefined],
  ["no failure with attempts left", twice, [failed(0)], undefined],
  [
    "the last attempt, in any order",
    twice,
    [failed(0, { number: 2 }), failed(0)],
    "Failed Error: Exit 3 (attempt 2 of 2)",
  ],
  ["an excepted exit code", excepting, [failed(0)], "Failed Error: Exit 3"],
  ["not of a lost pod", excepting, [lost("PodDeleted")], undefined],
  ["no excused disruption", excusing, [lost("Evicted", 1), lost("Preempted", 2)], undefined],
  ["such as a node's shutdown", excusing, [lost("NodeShutdown", 1)], undefined],
  [
    "one too many",
    excusing,
    [lost("Evicted", 1), lost("Preempted", 2), lost("NodeShutdown", 3)],
    "Failed NodeShutdown: Gone (attempt 3 of 3)",
  ],
  ["a deletion, which is none", excusing, [lost("PodDeleted")], "Failed PodDeleted: Gone"],
  ["nor is a task's own reason", excusing, [failed(0, { why: because("Evicted", "Own") })], "Failed Evicted: Own"],
  [
    "the first failure of several indexes",
    { indexes: 3 },
    [failed(1), failed(2)],
    `Failed Error: Index 1: Exit 3${stoppedRest}`,
  ],
  [
    "by its key",
    { indexes: 2, keyOf: (index) => ["eu", "us"][index] },
    [done(0), failed(1)],
    "Failed Error: Index 1 (us): Exit 3",
  ],
  ["or by the work that it watches", { indexes: 2, onlyWatches: true }, [failed(1)], "Failed Error: Exit 3"],
  ["no failure while the others go on", { indexes: 2, keepsGoing: true }, [failed(1)], undefined],
  ["one at their end", { indexes: 2, keepsGoing: true }, [done(0), failed(1)], "Failed Error: Index 1: Exit 3"],
  [
    "or a count",
    { indexes: 2, keepsGoing: true },
    [failed(0), failed(1)],
    "Failed Error: 2 of 2 indexes failed. Index 0: Exit 3",
  ],
])("a step is decided by %s", (_name, own, attempts, want) => {
  const plan = rulesOf(podPlan(own));
  const ending = decided(latestAttempts(attempts, plan), plan);
  expect(ending && `${ending.outcome} ${ending.why.reason}: ${ending.why.message}`).toBe(want);
});

const backoff = (others) => ({ retry: { maxAttempts: 9, delayMs: 100, backoff: 3, maxDelayMs: 500, ...others } });
test.each([
  ["as many as the limit allows", { indexes: 4, parallelism: 2 }, [], "0.1 1.1"],
  [
    "one for each that is done",
    { indexes: 5, parallelism: 2 },
    [done(0), failed(1), attemptWith(undefined, { index: 2 })],
    "3.1",
  ],
  ["not before that has ended", { indexes: 2, parallelism: 1 }, [done(0, { endedAt: undefined })], ""],
  ["a retry, in its index's place", { ...twice, indexes: 2, parallelism: 1 }, [failed(0)], "0.2"],
  ["not beside the last attempt", twice, [failed(0, { endedAt: undefined })], ""],
  ["after the delay", backoff(), [failed(0)], "", 5100],
  ["which grows", backoff(), [failed(0, { number: 2 })], "", 5300],
  ["up to its limit", backoff(), [failed(0, { number: 3 })], "", 5500],
  ["or its first value", backoff({ maxDelayMs: 1 }), [failed(0, { number: 3 })], "", 5100],
  ["and not for a disruption", backoff({ disruptions: 2 }), [lost("Evicted", 1), lost("Evicted", 2)], "", 5100],
])("attempts begin: %s", (_name, own, attempts, want, wantAt = undefined) => {
  const plan = podPlan(own);
  const { begin, retryAt } = nextAttempts(latestAttempts(attempts, plan), plan, 5000);
  expect([begin.map(({ index, number }) => `${index}.${number}`).join(" "), retryAt]).toEqual([want, wantAt]);
});

test.each([
  ["a listed code", { verdict: "failed", exitCode: 75 }, true],
  ["another code", { verdict: "failed", exitCode: 1 }, false],
  ["a timeout, whatever its code", { verdict: "stopped", exitCode: 75 }, false],
  ["a deleted pod", { verdict: "lost", why: { reason: "PodDeleted" } }, false],
  ["an eviction", { verdict: "lost", why: { reason: "Evicted" } }, true],
  ["a lack of memory that is made up for", { verdict: "failed", exitCode: 137, outOfMemory: ["a"] }, true],
  ["one that is not", { verdict: "failed", exitCode: 137, why: { reason: "OOMKilled" } }, false],
])("with onExitCodes, whether %s is retried", (_name, attempt, isRetried) => {
  const retry = { ...NO_RETRY, maxAttempts: 2, onExitCodes: [69, 75] };
  const plan = { indexes: 1, parallelism: 1, retry };
  const latest = latestAttempts([{ index: 0, number: 1, endedAt: 0, ...attempt }], plan);
  expect(nextAttempts(latest, plan, 0).begin).toHaveLength(Number(isRetried));
});

/** The engine's values, for tables that show only what differs. A run's instants are 1,000 times its logical times. */
import { NO_RETRY } from "../../src/model/plan.js";

const MANUAL = { cause: { type: "Manual", message: "Asked for" }, at: 0 };

export function queuedRun({ state, trigger, ...run } = {}) {
  return {
    name: "run",
    createdAt: 0,
    trigger: { ...MANUAL, ...trigger },
    ...run,
    state: { phase: "Queued", steps: [], ...state },
  };
}

/** With `inputs`, it has claimed them. */
export function activeRun(logicalTime, { inputs, state, ...run } = {}) {
  const start = { at: logicalTime * 1000, logicalTime, gates: [] };
  return queuedRun({ ...run, state: { phase: "Running", start, claim: inputs && { logicalTime, inputs }, ...state } });
}

/** It finished one tick after it started. */
export function finishedRun(logicalTime, phase, { state, ...run } = {}) {
  const finish = { at: (logicalTime + 1) * 1000, logicalTime: logicalTime + 1 };
  return activeRun(logicalTime, { ...run, state: { phase, finish, ...state } });
}

export function unstartedRun(logicalTime, phase, { state, ...run } = {}) {
  return queuedRun({ ...run, state: { phase, finish: { at: logicalTime * 1000, logicalTime }, ...state } });
}

export function inputsAt(digest, others = {}) {
  return { revision: { keyId: "k", parts: { "Secret db": digest } }, ...others };
}

/** What a definition remembers once a run has started with these inputs, at logical time 1. */
export function servedAt(digest, others = {}) {
  return { ...inputsAt(digest), logicalTime: 1, since: 1, ...others };
}

export function definitionFacts({ definition, ...facts } = {}) {
  return { definition: { createdAt: 0, ...definition }, memory: {}, runs: [], ...facts };
}

/** A slot each minute. */
export function minutelySchedule(others = {}) {
  const calendar = {
    next: (after) => (Math.floor(after / 60_000) + 1) * 60_000,
    count: (after, until) => Math.floor(until / 60_000) - Math.floor(after / 60_000),
  };
  const catchUp = { limit: 1, withinMs: 86_400_000, keep: "newest" };
  return { calendar, fingerprint: "f", pattern: "p", catchUp, ...others };
}

export function because(reason, message = "It happened") {
  return { reason, message };
}

export function podPlan({ retry, ...others } = {}) {
  const usual = { kind: "Pod", taskContainers: ["task"], stopBy: "deadline", collect: "never", timeouts: {} };
  return { ...usual, indexes: 1, parallelism: 9, until: "AllSucceed", retry: { ...NO_RETRY, ...retry }, ...others };
}

/** With a verdict, it has ended. */
export function attemptWith(verdict, { index = 0, number = 1, ...others } = {}) {
  const ended = verdict && { uid: "u", verdict, endedAt: 5000 };
  return { name: `p${index}-${number}`, index, number, createdAt: 1000, ...ended, ...others };
}

export function startedStep(attempts = [], others = {}) {
  return { phase: "Running", start: { at: 0 }, attempts, ...others };
}

/** A pod as a run's snapshot has it, by name. */
export function observedPod(name, observation, { metadata, spec } = {}) {
  const workload = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, uid: "u", finalizers: ["errand.dev/until-recorded"], ...metadata },
    spec: { nodeName: "node", ...spec },
  };
  return [name, { workload, pods: [workload], observation: { uid: "u", ended: false, ...observation } }];
}

import { expect, test } from "vitest";
import { finishedRollout } from "../observe/rollout.js";
import { dueCause, remember } from "./due.js";
import { servesTheSame } from "./revision.js";

const LABEL = "Deployment api";
const deployment = ({ uid = "first", image = "v1", replicas = 1 } = {}) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { uid },
  spec: { replicas, template: { spec: { containers: [{ image }] } } },
  status: { replicas, updatedReplicas: replicas, availableReplicas: replicas },
});
const basisOf = (rollout = "") => ({ revision: { keyId: "k", parts: {} }, rollouts: { [LABEL]: rollout } });

/** Whether a run is due once the workloads have been seen in turn. */
function isDueAfter(served, ...seen) {
  let facts = { definition: { afterRollout: [LABEL] }, memory: { rollouts: { [LABEL]: served } }, runs: [] };
  for (const workload of seen) {
    const next = { ...facts, inputs: basisOf(finishedRollout(deployment(workload))) };
    facts = { ...next, memory: remember(next) };
  }
  return dueCause(facts) !== undefined;
}

const SERVED = finishedRollout(deployment());
/** What release 1 stored for that Deployment. */
const RELEASED = "b3fcbbded48ce6bf";

test.each([
  ["the same workload", SERVED, [{}], false],
  ["a new template", SERVED, [{ image: "v2" }], true],
  ["a new template with no replicas", SERVED, [{ image: "v2", replicas: 0 }], false],
  ["scaling to zero and back", SERVED, [{ replicas: 0 }, {}], false],
  ["a workload that was made again", SERVED, [{ uid: "second" }], true],
  ["an upgrade", RELEASED, [{}], false],
  ["a new template during an upgrade", RELEASED, [{ image: "v2" }], true],
  ["a workload that was made again after an upgrade", RELEASED, [{}, { uid: "second" }], true],
])("afterRollout, for %s", (_name, served, seen, isDue) => {
  expect(isDueAfter(served, ...seen)).toBe(isDue);
});

test("a run that release 1 began can be resumed for the same rollout", () => {
  expect(servesTheSame(basisOf(RELEASED), basisOf(SERVED))).toBe(true);
  expect(servesTheSame(basisOf(), basisOf(SERVED))).toBe(false);
});

import { expect, test } from "vitest";
import { decodeMemory, encodeMemory } from "./memory.js";
import { decodeRun, encodeRun } from "./run.js";

const attempts = [{ name: "pod", index: 0, number: 1, createdAt: 1 }];
const started = {
  phase: "Running",
  start: { at: 1, ticket: 5, gates: [] },
  claim: { ticket: 5, basis: { requests: 1 } },
};

test.each([
  ["is queued", { phase: "Queued", attempts: [] }, []],
  ["has an unnamed step", { ...started, attempts, gathered: { A: [null] } }, [{ attempts, gathered: { A: [null] } }]],
  ["has named steps", { ...started, attempts: [], steps: [{ name: "a", attempts }] }, [{ name: "a", attempts }]],
])("a run that %s is stored as it was read", (_name, stored, steps) => {
  expect(decodeRun(stored).steps).toMatchObject(steps);
  expect(encodeRun(decodeRun(stored))).toEqual(stored);
});

test("a definition's memory is stored as it was read, with fields that this release does not know", () => {
  const stored = {
    served: { ticket: 1 },
    lastRun: { ticket: 2 },
    lastTriggered: { ticket: 3 },
    successTicket: 4,
    later: 5,
  };
  expect(decodeMemory(stored)).toMatchObject({ lastRun: { logicalTime: 2 }, successLogicalTime: 4 });
  expect(encodeMemory(decodeMemory(stored))).toEqual(stored);
});

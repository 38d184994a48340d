import { expect, test } from "vitest";
import { MAX_REQUESTERS, noteRequesters, requestersSince } from "./requesters.js";

const done = {
  phase: "Succeeded",
  start: { logicalTime: 5 },
  finish: { logicalTime: 7 },
  claim: {},
  requesters: ["ana"],
};
const outputs = [{ kind: "ConfigMap", name: "plan" }];

test.each([
  ["a success that fires after", {}, [["ana", 7]]],
  ["a success with other parameters sets nothing off", { claim: undefined }, undefined],
  ["an output does, whatever the parameters", { claim: undefined, outputs }, [["ana", 7]]],
  ["a failure that wrote an output", { phase: "Failed", outputs }, [["ana", 7]]],
  ["a failure that wrote none", { phase: "Failed" }, undefined],
  ["an output of a run under way", { phase: "Running", finish: undefined, outputs }, [["ana", 5]]],
  ["a request without a name", { requesters: [""] }, [["", 7]]],
  ["a run from an earlier release", { requesters: undefined }, [["bo", 7]]],
])("%s", (_name, change, want) => {
  expect(noteRequesters({}, { requestedBy: "bo", state: { ...done, ...change } }).requesters).toEqual(want);
});

test("the newest are kept, and a run that is absorbed again changes nothing", () => {
  const requesters = Array.from({ length: MAX_REQUESTERS }, (_, place) => [`user ${place}`, 1000 - place]);
  expect(noteRequesters({ requesters }, { state: done })).toEqual({ requesters });
});

test("a follower inherits those that it has not served", () => {
  const [plan, lint] = [Object.entries({ ana: 9, bo: 4 }), Object.entries({ cy: 5 })];
  expect(requestersSince([plan, undefined, lint], 4)).toEqual(["ana", "cy"]);
});

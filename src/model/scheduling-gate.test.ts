import { expect, test } from "vitest";
import { isOurGate, type OnceGate, parseGate } from "./scheduling-gate.js";

test.each<[name: string, isOurs: boolean, parsed: OnceGate | undefined]>([
  ["migrate.errand.dev/v2", true, { errand: "migrate", key: "v2" }],
  ["migrate.errand.dev", true, undefined],
  ["errand.dev/migrate", true, undefined],
  ["noterrand.dev/v2", false, undefined],
  ["errand.dev.example.com/v2", false, undefined],
  ["example.com/errand.dev", false, undefined],
])("the gate %s", (name, isOurs, parsed) => {
  expect([isOurGate({ name }), parseGate(name)]).toEqual([isOurs, parsed]);
});

import { setImmediate as settled } from "node:timers/promises";
import { expect, test } from "vitest";
import { followAvailability } from "./availability.js";

function feed(state) {
  const listeners = [];
  return {
    state,
    subscribe: (listener) => listeners.push(listener),
    retry() {
      if (this.state === "refused") void this.become("pending");
    },
    become(next) {
      this.state = next;
      for (const listener of listeners) listener();
      return settled();
    },
  };
}

function follow(needs) {
  const told = [];
  const listener = { available: () => told.push("available"), refused: () => told.push("refused") };
  void followAvailability({ optional: [], ...needs }, listener, new AbortController().signal);
  return told;
}

test("an outage is told once, and ends only when every required feed is filled", async () => {
  const [runs, pods] = [feed("filled"), feed("pending")];
  const told = follow({ required: [runs, pods] });
  await settled();
  expect(told).toEqual([]);
  await pods.become("filled");
  for (const state of ["refused", "pending", "refused"]) for (const each of [runs, pods]) await each.become(state);
  await runs.become("filled");
  expect(told).toEqual(["available", "refused"]);
  await pods.become("filled");
  expect(told).toEqual(["available", "refused", "available"]);
});

test("after an outage, refused optional feeds are asked again and the recheck is awaited", async () => {
  const [runs, limits] = [feed("refused"), feed("refused")];
  let pass = () => undefined;
  const recheck = () =>
    new Promise((resolve) => {
      pass = resolve;
    });
  const told = follow({ required: [runs], optional: [limits], recheck });
  await settled();
  await runs.become("filled");
  expect(limits.state).toBe("pending");
  pass();
  await settled();
  expect(told).toEqual(["refused"]);
  await limits.become("refused");
  expect(told).toEqual(["refused", "available"]);
});

import { expect, test, vi } from "vitest";
import { systemClock } from "../kube/clock.js";
import { OutboxDispatcher } from "./dispatcher.js";

test("a namespace's backlog for a channel is bounded, and takes nothing from another's", () => {
  const dispatcher = new OutboxDispatcher({ deliver: () => new Promise(() => {}) }, systemClock);
  const record = vi.fn();
  const reporter = { log: { warn() {} }, recorder: { record }, observer: { measured() {} }, wake() {} };
  const isGivenUp = (namespace, id) => {
    const notification = { id, time: "", channel: "c", type: "t", source: "", text: "" };
    dispatcher.send(reporter, { metadata: { namespace, uid: id }, status: { outbox: [notification] } });
    return dispatcher.isDone(notification);
  };
  expect(Array.from({ length: 10_001 }, (_, n) => isGivenUp("noisy", `${n}`)).indexOf(true)).toBe(10_000);
  expect(isGivenUp("quiet", "alert")).toBe(false);
  expect(record.mock.calls).toMatchObject([[{}, [{ reason: "NotificationFailed" }]]]);
});

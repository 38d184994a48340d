import { once } from "node:events";
import { expect, test, vi } from "vitest";
import { systemClock } from "../kube/clock.js";
import { MAX_NOTIFICATIONS, withOutbox } from "../model/outbox.js";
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

test("a newer alarm ends the retries of the last, and is sent after it", async () => {
  const steps = [];
  const deliver = async ({ id }, { superseded }) => {
    steps.push(`begin ${id}`);
    if (id === "failed") await once(superseded, "abort");
    steps.push(`end ${id}`);
    return { result: id === "failed" ? "needless" : "delivered" };
  };
  const dispatcher = new OutboxDispatcher({ deliver }, systemClock);
  const reporter = { log: {}, recorder: {}, observer: { measured() {} }, wake() {} };
  const send = (id, alarm) => {
    const notification = { id, alarm, time: "", channel: "c", type: "t", source: "errand", text: "" };
    dispatcher.send(reporter, { metadata: { namespace: "shop", uid: id }, status: { outbox: [notification] } });
  };
  send("failed", "raise");
  await expect.poll(() => steps).toEqual(["begin failed"]);
  send("recovered", "clear");
  await expect.poll(() => steps).toEqual(["begin failed", "end failed", "begin recovered", "end recovered"]);
});

test("a stored alarm gives way only to a newer one for its channel", () => {
  const stored = (id, channel, alarm?) => ({ id, channel, alarm, time: "", type: "", source: "", text: id });
  const chatter = Array.from({ length: MAX_NOTIFICATIONS }, (_, n) => stored(`${n}`, "chat"));
  const outbox = [stored("old", "pager", "raise"), stored("other", "second", "raise"), ...chatter];
  const next = withOutbox({}, { metadata: {}, status: { outbox } }, [stored("new", "pager", "clear")], 0);
  expect(next.outbox.filter(({ alarm }) => alarm).map(({ text }) => text)).toEqual(["other", "new"]);
});

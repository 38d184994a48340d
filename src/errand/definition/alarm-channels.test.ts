import { expect, test } from "vitest";
import { withUnknownChannel } from "../../engine/triggers/alarms.js";
import { HOUR } from "../../model/time.js";
import { announcedUpTo, errandAnnouncements } from "./alarm-channels.js";

const FORMATS = { pager: "pagerduty", heartbeat: "ping", chat: "slack" };
const channels = { formatOf: (name) => FORMATS[name] };
const ready = { readiness: { state: "ready", why: { reason: "Valid", message: "" } } };

const run = (logicalTime, phase, more = {}) => ({
  name: `run-${logicalTime}`,
  trigger: { cause: { type: "Schedule" }, slot: 0 },
  state: { phase, attempts: [], steps: [], finish: { logicalTime, at: 0 } },
  ...more,
});
const dry = { trigger: { cause: { type: "Manual" } } };
const overdue = [{ reason: "Overdue", message: "" }];

test.each([
  ["a failure opens an incident", { runs: [run(1, "Failed")] }, ["pager raise run-1"], 1],
  [
    "a success resolves it, and is a sign of life",
    { runs: [run(2, "Succeeded")] },
    ["pager clear run-2", "heartbeat clear run-2"],
    2,
  ],
  ["nothing is told twice", { runs: [run(1, "Failed")], announced: 1 }, [], 1],
  [
    "the run that ended last decides",
    { runs: [run(3, "Failed"), run(2, "Succeeded")] },
    ["pager raise run-3", "heartbeat clear run-2"],
    3,
  ],
  [
    "a dry run's success hides no failure",
    { runs: [run(1, "Failed"), run(2, "Succeeded", dry)] },
    ["pager raise run-1"],
    1,
  ],
  ["a dry run's failure pages", { runs: [run(1, "Failed", dry)] }, ["pager raise run-1"], 1],
  ["a canceled or skipped run changes nothing", { runs: [run(1, "Canceled"), run(2, "Skipped")] }, [], undefined],
  ["Overdue opens an incident", { events: overdue }, ["chat undefined undefined", "pager raise undefined"], undefined],
  ["an old success is no sign of life", { runs: [run(1, "Succeeded")], now: 2 * HOUR }, ["pager clear run-1"], 1],
])("%s", (_name, { runs = [], events = [], announced, now = 0 }, want, cursor) => {
  const notify = Object.keys(FORMATS).map((channel) => ({ channel }));
  const spec = { notify, triggers: { schedule: {} } };
  const errand = { metadata: { namespace: "shop", name: "backup" }, spec, status: { memory: { announced } } };
  const view = { runs, channels, standing: ready };
  const news = errandAnnouncements(errand, errand, events, view, { keyId: "key", now });
  expect(news.map(({ channel, alarm, subject }) => `${channel} ${alarm} ${subject}`)).toEqual(want);
  expect(announcedUpTo(errand, view)).toBe(cursor);
});

test.each([
  ["stalls an errand", { channels: ["chat", "onclal"] }, "stalled"],
  ["leaves one ready that a rollout may wait for", { channels: ["onclal"], once: {} }, "ready"],
  ["is not one that exists", { channels: ["chat"] }, "ready"],
])("an unknown channel %s", (_name, definition, state) => {
  expect(withUnknownChannel(ready, definition, channels).readiness.state).toBe(state);
});

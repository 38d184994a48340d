import { expect, test } from "vitest";
import { until } from "../support/index.js";

test("a wait that gives up says what it last saw", async () => {
  const wait = until(
    () => ({ phase: "Queued" }),
    ({ phase }) => expect(phase).toBe("Running"),
    { timeoutMs: 0, explain: () => "the log" },
  );
  await expect(wait).rejects.toThrow(/to be 'Running'.*phase: Queued.*the log/s);
});

test.each([undefined, null, 0, "", false])("a check that gives %j and expects nothing has not accepted", (verdict) =>
  expect(until(Date.now, () => verdict, { timeoutMs: 0 })).rejects.toThrow("Still false"),
);

test("a check that is made of expectations accepts when they hold", async () => {
  const check = (value) => void expect(value).toBe(1);
  expect(await until(() => 1, check, { timeoutMs: 0 })).toBe(1);
});

test("another test's assertion is not taken for the check's", async () => {
  const check = () => queueMicrotask(() => expect(1).toBe(1));
  await expect(until(Date.now, check, { timeoutMs: 0 })).rejects.toThrow("Still false");
});

import { expect, onTestFinished, test, vi } from "vitest";
import { keepDrawing } from "./watch.js";

test.each([
  [undefined, "Watching. Ctrl-C ends it."],
  ["no answer", "Out of date: no answer"],
])("a screen ends with how the watch stands: %s", async (problem, footer) => {
  const write = vi.spyOn(process.stdout, "write").mockImplementation((_text, done) => done?.());
  const once = vi.spyOn(process, "once").mockImplementation((event, listener) => {
    if (event === "SIGINT") listener();
    return process;
  });
  onTestFinished(() => {
    write.mockRestore();
    once.mockRestore();
  });
  await keepDrawing({ problem, subscribe: () => () => {} }, () => ["a row"]);
  expect(write.mock.lastCall[0]).toContain(footer);
});

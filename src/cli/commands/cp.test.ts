import { expect, test } from "vitest";
import { parseSource } from "./cp.js";

test.each([
  ["job:out/a:b.txt", "job", "/errand/workspace/out/a:b.txt"],
  ["errandrun/job:/errand/workspace/out/", "errandrun/job", "/errand/workspace/out"],
  ["job:.", "job", "/errand/workspace"],
  ["job:", "job", "/errand/workspace"],
])("%s is a source", (source, name, path) => {
  expect(parseSource(source)).toEqual({ name, path });
});

test.each([
  ["report.txt", "RUN:PATH"],
  [":report.txt", "RUN:PATH"],
  ["job:/tmp/a", "outside the workspace"],
  ["job:../workspace2", "outside the workspace"],
])("%s is refused", (source, message) => {
  expect(() => parseSource(source)).toThrow(message);
});

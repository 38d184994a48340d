import { expect, test } from "vitest";
import { slotsAfter, slotsAfterAnnotation } from "./slots-after.js";

const slot = Date.UTC(2030, 0, 2, 9);
const started = { uid: "a", generation: 2 };

test.each([
  ["the Errand that the takeover started", {}, slot],
  ["an Errand made again from its YAML", { uid: "b", generation: 1 }, undefined],
  ["such a copy, once it is edited", { uid: "b" }, undefined],
  ["the Errand after a suspension", { generation: 4 }, undefined],
  ["a copy of one that 1.1.0 made", { annotations: { "errand.dev/slots-after": "2030-01-02T09:00:00Z" } }, undefined],
])("where %s goes on", (_name, given, want) => {
  expect(slotsAfter({ ...started, annotations: slotsAfterAnnotation(slot, started), ...given })).toBe(want);
});

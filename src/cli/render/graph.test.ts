import { expect, test } from "vitest";
import { graphOf } from "../../client/graph.js";
import { render } from "../terminal/print.js";
import { graphMermaid, graphText } from "./graph.js";

const errand = (name, after = [], inputs = []) => ({
  dialect: "errand",
  kind: "Errand",
  namespace: "shop",
  name,
  state: "Idle",
  triggers: { after },
  inputs,
  outputs: [],
});
const draw = (...errands) =>
  graphText(graphOf(errands), false).map((line) => render(line, false).replace("  · Idle", ""));

test("a diamond's tail is drawn once, and an errand with no edges comes last", () => {
  expect(
    draw(
      errand("alone"),
      errand("a"),
      errand("b", ["a"]),
      errand("c", ["a"]),
      errand("d", ["b", "c"]),
      errand("e", ["d"]),
    ),
  ).toEqual([
    "a",
    "├─ then b",
    "│  └─ then d",
    "│     └─ then e",
    "└─ then c",
    "   └─ then d  (see above)",
    "",
    "alone",
  ]);
});

test("a cycle ends, and a missing upstream is named", () => {
  expect(draw(errand("a", ["a"]), errand("b", ["gone"]))).toEqual([
    "gone  does not exist",
    "└─ then b",
    "",
    "a",
    "└─ then a  (see above)",
  ]);
});

test("a long chain stays narrow and whole", () => {
  const lines = draw(...Array.from({ length: 500 }, (_, n) => errand(`e${n}`, n ? [`e${n - 1}`] : [])));
  expect(Math.max(...lines.map((line) => line.length))).toBeLessThan(100);
  expect(lines.at(-1)).toMatch(/then e499$/);
});

test("a name is text in Mermaid", () => {
  expect(graphMermaid(graphOf([errand("a", [], [{ kind: "Secret", name: '"]<b>', triggers: false }])]), false)).toEqual(
    ["flowchart LR", '  n0["a"]', '  n1(["Secret #34;#93;#60;b#62;"])', "  n1 -.->|read by| n0"],
  );
});

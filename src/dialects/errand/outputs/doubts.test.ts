// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a shell writes its variables that way
import { expect, test } from "vitest";
import { endingAfter } from "../../../engine/run/outputs.js";
import { keysOf } from "./files.js";

function read(content) {
  const warnings = [];
  const files = new Map([["out", Buffer.from(content)]]);
  const result = keysOf({ name: "db", file: "out" }, { files, problems: [] }, warnings);
  return result.kind === "ok" ? { value: Buffer.from(result.value.get("A")).toString(), warnings } : result.why;
}

test.each([
  ["`hunter2's`", "backticks"],
  ["hunter2\\ two\\!", "backslash"],
  ["hunter2\\u00e4", "backslash"],
  ["hunter2\\", "backslash"],
  ["$'hunter2\\n'", "quotes inside"],
  ["hunter2'a b'", "quotes inside"],
  ["${HUNTER2}/x", "shell code"],
  ["$(cat hunter2)", "shell code"],
  ["hunter2; export A;", "shell code"],
])("the bare value %s is kept, with a warning", (value, sign) => {
  const result = read(`B=1\nA=${value}`);
  expect(result).toEqual({ value, warnings: [expect.stringMatching(`^\\$ERRAND_OUTPUT/out, line 2: .*${sign}`)] });
  expect(result.warnings.join()).not.toMatch(/hunter2/i);
});

test.each([
  ['A="hunter2\\!"', "hunter2\\!", "backslash"],
  ['{"A": {"type":"string","value":"hunter2"}}', '{"type":"string","value":"hunter2"}', "map_values"],
  ['{"A": {"sensitive":true,"type":[],"value":{"a":1}}}', '{"sensitive":true,"type":[],"value":{"a":1}}', "map_values"],
  ['{"A": "[secret]"}', "[secret]", "--show-secrets"],
])("%s is kept, with a warning", (content, value, sign) => {
  expect(read(content)).toEqual({ value, warnings: [expect.stringContaining(sign)] });
});

test.each([
  "A=p#w$rd",
  "A=it's",
  "A=C:\\Users\\me",
  "A='`a` \\! ${B}'",
  'A="a\\\\! \\"b\\" \\$c" # \\!',
  'A="<sensitive>"',
  '{"A": {"value": 1, "unit": "s"}, "B": [{"type": "a", "value": 1}], "C": "x"}',
])("%s is beyond doubt", (content) => {
  expect(read(content).warnings).toEqual([]);
});

test.each(["<sensitive>", "(sensitive value)", "(known after apply)", "[secret]"])("%s is refused", (word) => {
  expect(read(`B = "1"\nA = ${word}\n`)).toEqual({
    reason: "OutputMalformed",
    message: expect.stringMatching(/line 2: .*placeholder.*terraform output -json/),
  });
});

test("the run succeeds, and its message names the first lines of each kind", () => {
  const { warnings } = read([..."ABCDEFG"].map((key) => `${key}=\`x\``).join("\n"));
  const ending = { outcome: "Succeeded", why: { reason: "Completed", message: "Done" } };
  expect(endingAfter(ending, { stored: [], warnings })).toEqual({
    outcome: "Succeeded",
    why: {
      reason: "Completed",
      message: expect.stringMatching(
        /^Done\. Warning: \$ERRAND_OUTPUT\/out, line 1, .*line 5 and 2 more: the backticks/,
      ),
    },
  });
});

// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a shell writes its variables that way
import { expect, test } from "vitest";
import { endingAfter } from "../../engine/run/outputs.js";
import { keysOf } from "./files.js";

function read(content, options?) {
  const warnings = [];
  const files = new Map([["out", Buffer.from(content)]]);
  const result = keysOf({ name: "db", file: "out" }, { files, problems: [] }, warnings, options);
  return result.kind === "ok" ? { value: Buffer.from(result.value.get("A")).toString(), warnings } : result.why;
}

test.each([
  ["A=`hunter2's`", "backticks"],
  ["A=hunter2\\ two\\!", "quoted for a shell"],
  ["A=$'hunter2\\n'", "quoted for a shell"],
  ["A=${HUNTER2}/x", "shell code"],
  ["A=${HUNTER2:-x}", "shell code"],
  ["A=$(cat hunter2)", "shell code"],
  ["A=hunter2; export A;", "shell code"],
  ['A="hunter2\\!"', "no escape"],
  ['{"A": {"type":"string","value":"hunter2"}}', "map_values"],
  ['{"A": {"sensitive":true,"type":[],"value":{"a":1}}}', "map_values"],
  ['{"A": "[secret]"}', "--show-secrets"],
])("%s is refused, except in a run that release 1 froze", (content, sign) => {
  const refusal = read(content);
  expect(refusal).toEqual({ reason: "OutputMalformed", message: expect.stringContaining(sign) });
  expect(refusal.message).not.toMatch(/hunter2/i);
  expect(read(content, { storesAsWritten: true }).warnings).toEqual([refusal.message]);
});

test.each([
  ["hunter2\\!&(", "backslash"],
  ["hunter2\\u00e4", "backslash"],
  ["hunter2\\", "backslash"],
  ["`hunter2", "quotes inside"],
  ["hunter2'a b'", "quotes inside"],
])("the bare value %s may be a random password, and is kept with a warning", (value, sign) => {
  const result = read(`B=1\nA=${value}`);
  expect(result).toEqual({ value, warnings: [expect.stringMatching(`^\\$ERRAND_OUTPUT/out, line 2: .*${sign}`)] });
  expect(result.warnings.join()).not.toMatch(/hunter2/i);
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
  const { warnings } = read([..."ABCDEFG"].map((key) => `${key}=x\\`).join("\n"));
  const ending = { outcome: "Succeeded", why: { reason: "Completed", message: "Done" } };
  expect(endingAfter(ending, { stored: [], warnings })).toEqual({
    outcome: "Succeeded",
    why: {
      reason: "Completed",
      message: expect.stringMatching(/^Done\. Warning: \$ERRAND_OUTPUT\/out, line 1, .*line 5 and 2 more: a backslash/),
    },
  });
});

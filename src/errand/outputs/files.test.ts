import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MAX_OUTPUT_BYTES } from "../../model/output.js";
import { ok } from "../../model/result.js";
import { collectorOptionsFor, keysOf } from "./files.js";

const collected = (files, problems = []) => ({
  files: new Map(Object.entries(files).map(([path, content]) => [path, Buffer.from(content)])),
  problems,
});

function read(file, content) {
  const result = keysOf({ name: "db", file }, collected({ [file]: content }));
  if (result.kind !== "ok") return result.why;
  return Object.fromEntries([...result.value].map(([key, value]) => [key, Buffer.from(value).toString()]));
}

describe("a folder", () => {
  test("gives its own files byte for byte", () => {
    const bytes = Buffer.from([0xef, 0xbb, 0xbf, 0, 0xff, 13, 10]);
    const found = collected({ "db/a": bytes, "db2/b": "" }, [{ path: "db2/c", message: "no" }]);
    expect(keysOf({ name: "db" }, found)).toEqual(ok(new Map([["a", bytes]])));
  });

  test.each([
    ["no files", {}, [], "OutputMissing", "db/: it has no files"],
    ["a file in its place", { db: "x" }, [], "OutputMalformed", "db: it is a file"],
    ["a subfolder", { "db/a/b": "x" }, [], "OutputMalformed", "db/a/b: keys cannot be nested"],
    ["a name that is no key", { "db/a\u001b b": "x" }, [], "OutputMalformed", "db/a? b: its name"],
    ["one unreadable file", { "db/a": "x" }, [{ path: "db/b", message: "no" }], "OutputMalformed", "db/b: no"],
    ["too large a file", {}, [{ path: "db/b", message: "big", tooLarge: true }], "OutputTooLarge", "db/b: big"],
  ])("fails with %s", (_name, files, problems, reason, message) => {
    expect(keysOf({ name: "db" }, collected(files, problems)).why).toEqual({
      reason,
      message: expect.stringContaining(`$ERRAND_OUTPUT/${message}`),
    });
  });
});

const base64Line = "QUJD".repeat(19);

test.each([
  ["export and spaces", "export A=1\n  B = two words \nexport=3", { A: "1", B: "two words", export: "3" }],
  ["comments", "# one\nA=1 # two\n\nB='x' #three\nC= # four", { A: "1", B: "x", C: "" }],
  ["# and $ in passwords", 'A=p#w$X\nB=#$(x)\nC="a #$b"', { A: "p#w$X", B: "#$(x)", C: "a #$b" }],
  ["quotes and = inside a bare value", "A=it's\"==\\n", { A: "it's\"==\\n" }],
  ["escapes in double quotes only", String.raw`A="\n\"\\\$\u00e4"${"\n"}B='\n'`, { A: '\n"\\$ä', B: "\\n" }],
  ["backslashes that escape nothing", String.raw`A="C:\Users\me"`, { A: String.raw`C:\Users\me` }],
  ["a shell's apostrophes", `A='it'\\''s'\nB='it'"'"'s'`, { A: "it's", B: "it's" }],
  ["several lines", 'A="1\r\n#2\r\nB=3"\r\nC=4\r\n', { A: "1\n#2\nB=3", C: "4" }],
  ["a byte order mark", "\ufeffA=1", { A: "1" }],
  ["UTF-16", Buffer.from("\ufeffA=ä\r\n", "utf16le"), { A: "ä" }],
  ["an empty value after a digest", `A=${base64Line}\nEMPTY=`, { A: base64Line, EMPTY: "" }],
  ["JSON by its look", ' {"a": "\\u00e4\\n", "b": ""}', { a: "ä\n", b: "" }],
  ["JSON numbers", '{"a":12345678901234567890,"b":1.10,"c":-1E3}', { a: "12345678901234567890", b: "1.10", c: "-1E3" }],
  ["other JSON values", '{"a": true, "b": {"x": ["}", 1.0]}}', { a: "true", b: '{"x": ["}", 1.0]}' }],
])("reads %s", (_name, content, want) => {
  expect(read("out", content)).toEqual(want);
});

test.each([
  ["a.env", "A=1\nhunter2", "line 2: it is not KEY=value"],
  ["a.env", "A=1\n=hunter2", "line 2: it is not KEY=value"],
  ["a.env", "A=1\nhunter2+=", "line 2: the key is not valid"],
  ["a.env", "hunter2=1\n\nhunter2=1", "line 3: it repeats the key of line 1"],
  ["a.env", "A=1\nB='hunter2\nC=3", "line 2: the quote that opens the value is never closed"],
  ["a.env", 'A="hunter2"x"', "line 1: the value goes on"],
  ["a.env", "A='hunter2''s'", "line 1: the value goes on"],
  ["a.env", "A = #hunter2", "line 1: the # may start a value or a comment"],
  ["a.env", String.raw`A="C:\hunter2\new"`, "line 1: only some backslashes"],
  ["a.env", `A=${base64Line}\nhunter2=\n`, "line 2: it looks like the rest of the value above"],
  ["a.json", "hunter2", "line 1: the file must be one JSON object"],
  ["a.json", '["hunter2"]', "line 1: the file must be one JSON object"],
  ["a.json", '{\n"a": hunter2}', "line 2: the value is not JSON"],
  ["a.json", '{"a": 007}', "line 1: the value is not JSON"],
  ["a.json", '{"a": null}', "line 1: the value is null"],
  ["a.json", '{"a" "hunter2"}', "line 1: a colon"],
  ["a.json", '{"a": "hunter2",\n}', "line 2: a key in double quotes"],
  ["a.json", '{"a": "hunter2\\x"}', "line 1: a string is not closed"],
  ["a.json", '{"a": "hunter2"', "line 1: a comma or the closing brace"],
  ["a.json", '{"a": [hunter2]}', "line 1: the object or array"],
  ["a.json", '{"a": "\\ud800"}', "line 1: the value has half"],
  ["a.json", '{"a": 1,\n"\\u0061": 2}', "line 2: it repeats the key of line 1"],
  ["a.json", '{"..a": 1}', "line 1: the key is not valid"],
  ["a.json", '{"a": 1}\n{"b": 2}', "line 2: there is more"],
])("refuses %s holding %j", (file, content, message) => {
  const why = read(file, content);
  expect(why).toEqual({ reason: "OutputMalformed", message: expect.stringContaining(`/${file}, ${message}`) });
  expect(why.message).not.toContain("hunter2");
});

test.each([
  ["a.json", "{}"],
  ["a.json", "\n"],
  ["a.env", "# nothing"],
])("%s holding %j has no keys", (file, content) => {
  expect(read(file, content).reason).toBe("OutputMissing");
});

test("names a file that was not written", () => {
  expect(keysOf({ name: "db", file: "./a.env" }, collected({})).why).toEqual({
    reason: "OutputMissing",
    message: expect.stringContaining("$ERRAND_OUTPUT/a.env: "),
  });
});

test("counts the size after decoding", () => {
  expect(read("a.env", Buffer.from(`A=${"鍵".repeat(400_000)}`, "utf16le")).reason).toBe("OutputTooLarge");
});

test("collects each output's file or folder, from every container", () => {
  const spec = { initContainers: [{ name: "init" }], containers: [{ name: "main" }] };
  expect(collectorOptionsFor(spec, [{ name: "a" }, { name: "b", file: "./b.env" }])).toMatchObject({
    volumes: [{ containers: ["init", "main"], mountPath: "/errand/output", variable: "ERRAND_OUTPUT" }],
    folders: ["a"],
    paths: ["b.env"],
  });
});

describe("for any input", () => {
  const seeded = { seed: 1, numRuns: 500 };
  const unit = fc.oneof(fc.constantFrom(..."'\"\\#$= \n`"), fc.string({ unit: "grapheme", maxLength: 1 }));
  const records = fc.dictionary(fc.stringMatching(/^[A-Z][\w.-]{0,8}$/), fc.string({ unit }), { minKeys: 1 });
  const lines = (quote) => (record) =>
    Object.entries(record)
      .map(([key, value]) => `${key}=${quote(value)}`)
      .join("\n");

  test.each([
    ["JSON", (record) => JSON.stringify(record, null, 1)],
    ["shell quoting", lines((value) => `'${value.replaceAll("'", "'\\''")}'`)],
    ["JSON quoting", lines(JSON.stringify)],
  ])("values survive %s", (_name, write) => {
    fc.assert(
      fc.property(records, (record) => void expect(read("out", write(record))).toEqual(record)),
      seeded,
    );
  });

  test("there are keys, or an error without content", () => {
    const piece = fc.constantFrom(..."{}[]\"':,=#\\ \n\r\0", "hunter2", '"hunter2"', '{"hunter2":', "hunter2=", "1");
    const property = fc.property(fc.constantFrom("a.env", "a.json"), fc.string({ unit: piece }), (file, content) => {
      const result = keysOf({ name: "db", file }, collected({ [file]: content }));
      if (result.kind === "ok") expect(result.value.size).toBeGreaterThan(0);
      else expect(result.why.message).not.toContain("hunter2");
    });
    fc.assert(property, { ...seeded, numRuns: 5000 });
  });

  test.each(["[", "\\", " ", '\\"', "\n", "'", "#", "1", '""', "\\'"])("a full-size run of %j is refused", (run) => {
    const body = run.repeat((MAX_OUTPUT_BYTES - 20) / run.length);
    for (const start of ['{"a":', '{"a":"', 'A="', "A=", "A=''", "export"]) {
      expect(read("out", `${start}${body}\n!`).reason).toBe("OutputMalformed");
    }
  });
});

test("bounds the number of keys", () => {
  expect(read("a.env", Array.from({ length: 1001 }, (_, n) => `K${n}=`).join("\n")).reason).toBe("OutputTooLarge");
});

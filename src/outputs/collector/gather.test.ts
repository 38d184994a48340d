import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MAX_OUTPUT_BYTES, MAX_OUTPUT_ENTRIES } from "../../model/output.js";
import { gather } from "./gather.js";

function volume(files) {
  const root = mkdtempSync(join(tmpdir(), "errand-gather-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

const summary = ({ files, problems }) => ({
  files: [...files.keys()].sort(),
  problems: Object.fromEntries(problems.map(({ path, message }) => [path, message])),
});
const saying = (words) => expect.stringContaining(words);

test("takes only what it is told to, once", () => {
  const root = volume({ "db/a": Buffer.alloc(MAX_OUTPUT_BYTES), "b.env": "", scratch: "x" });
  expect(summary(gather(root, ["db", "db/a", "b.env", "absent"]))).toEqual({ files: ["b.env", "db/a"], problems: {} });
});

test.each([
  ["alone", 2 * MAX_OUTPUT_BYTES, "it has 2097152 bytes, over the limit of 1 MiB"],
  ["with the others", MAX_OUTPUT_BYTES, "it brings the run's outputs to 1048577 bytes"],
])("blames the largest file when it is over the limit %s", (_name, size, message) => {
  const { files, problems } = gather(volume({ big: Buffer.alloc(size), small: "x" }), ["big", "small"]);
  expect([...files.keys()]).toEqual(["small"]);
  expect(problems).toEqual([{ path: "big", message: saying(message), tooLarge: true }]);
});

test("reads regular files only, and only inside the root", () => {
  const root = volume({ "db/a": "x", "private/b": "x" });
  symlinkSync("../private/b", join(root, "db/link"));
  symlinkSync("private", join(root, "door"));
  execFileSync("mkfifo", [join(root, "db/pipe")]);
  expect(summary(gather(root, ["db", "door", "door/b", "db/../private"]))).toEqual({
    files: ["db/a"],
    problems: {
      "db/link": saying("only regular files"),
      "db/pipe": saying("only regular files"),
      door: saying("only regular files"),
      "door/b": saying("through no link"),
      "db/../private": saying('without ".."'),
    },
  });
});

test("bounds depth", () => {
  expect(summary(gather(volume({ "1/2/3/4/a": "", "1/2/3/4/5/b": "" }), ["1"]))).toEqual({
    files: ["1/2/3/4/a"],
    problems: { "1/2/3/4/5": saying("limit of 4 folders") },
  });
});

test("bounds the number of files", () => {
  const root = volume(Object.fromEntries(Array.from({ length: MAX_OUTPUT_ENTRIES }, (_, n) => [`db/${n}`, ""])));
  expect(gather(root, ["db"]).problems).toEqual([]);
  writeFileSync(join(root, "db/more"), "");
  expect(summary(gather(root, ["db"])).problems).toEqual({ db: saying("limit of 1000 files") });
});

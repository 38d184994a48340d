import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { allCommands, manualPages } from "../../../scripts/manual/pages.js";
import { REASONS } from "../../../scripts/manual/reasons.js";
import { REASON_NAMES } from "../../model/reasons.js";
import { DIALECTS } from "../../registry.js";
import { ERROR_PAGES, PAGES } from "./pages.js";
import { STARTERS } from "./starters.js";

const read = (path: string): string => readFileSync(path, "utf8");
const filesIn = (folder: string, pattern: RegExp): string[] =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((name) => join(folder, name))
    .filter((path) => pattern.test(path));

const sources = filesIn("src", /(?<!\.test)\.tsx?$/);
const pages = ["README.md", ...filesIn("docs", /\.md$/)];
const listed = REASONS.flatMap(({ entries }) => entries.map(([reason]) => reason));

test.each(Object.entries(manualPages()))("%s is current", (path, text) => {
  // The formatter pads tables.
  const unaligned = (markdown: string): string => markdown.replace(/([ -])\1+/g, "$1");
  expect(unaligned(read(path)), "run `npm run generate`").toBe(unaligned(text));
});

test("the manual explains exactly the reasons that the operator can give", () => {
  const all = [...REASON_NAMES, ...DIALECTS.flatMap(({ reasons = [] }) => reasons)];
  expect(listed.toSorted(), "see scripts/manual/reasons.ts").toEqual(all.toSorted());
});

test("every reason is listed once, and is still in the source", () => {
  const text = sources
    .filter((path) => !/(model\/reasons|dialects\/\w+\/index)\.ts$/.test(path))
    .map(read)
    .join("\n");
  // The operator puts this one together from a kind.
  const isGone = (reason: string): boolean =>
    reason !== "PersistentVolumeClaimDeleted" && !text.includes(`"${reason}"`);
  expect(listed.filter((reason, at) => listed.indexOf(reason) !== at || isGone(reason))).toEqual([]);
});

const outsideCode = (path: string): string => read(path).replace(/^ *```.*?^ *```/gms, "");

/** As GitHub makes them. */
function anchorsOf(path: string): string[] {
  const slugs = [...outsideCode(path).matchAll(/^#+ (.*)$/gm)].map(([, title = ""]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
  return slugs.map((slug, at) => {
    const earlier = slugs.slice(0, at).filter((other) => other === slug).length;
    return earlier === 0 ? slug : `${slug}-${earlier}`;
  });
}

function isBroken(target: string): boolean {
  const [path = "", anchor] = target.split("#");
  return !existsSync(path) || (anchor !== undefined && !anchorsOf(path).includes(anchor));
}

function linksOf(page: string): string[] {
  return [
    ...outsideCode(page)
      .replace(/`[^`\n]*`/g, "")
      .matchAll(/\]\((?!\w+:)([^)\s]+)\)/g),
  ].map(([, link = ""]) => (link.startsWith("#") ? page + link : join(dirname(page), link)));
}

test.each(pages)("the links of %s lead to files and headings", (page) => {
  expect(linksOf(page).filter(isBroken)).toEqual([]);
});

test("the pages that the program, the chart and the examples name exist", () => {
  const texts = [...sources, ...filesIn("chart", /\.(yaml|tpl|txt)$/), ...filesIn("examples", /\.yaml$/)].map(read);
  const named = texts.flatMap((text) => text.match(/(?<![\w/])docs\/[\w/-]+\.md(#[\w-]+)?/g) ?? []);
  const ofCommands = [
    ...Object.values({ ...PAGES, ...ERROR_PAGES }),
    ...Object.values(STARTERS).map(({ page }) => page),
  ];
  expect([...named, ...ofCommands.map((page) => `docs/${page}`)].filter(isBroken)).toEqual([]);
  expect(allCommands().map((command) => command.name())).toEqual(expect.arrayContaining(Object.keys(PAGES)));
});

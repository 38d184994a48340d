import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { errand, shell } from "../../../test/support/manifests.js";
import { errandSchema } from "../../api/errand/crds.js";
import { gatesOf } from "../run/gates.js";
import { roomIn } from "./admission.js";
import { itemsOf } from "./items.js";
import { parsePayload, valueAt } from "./payload.js";
import { webhookProblem } from "./problems.js";

const errandOf = (spec) => ({
  metadata: {},
  ...errandSchema.parse(errand("task", { template: shell("true"), webhook: {}, ...spec })),
});
const specOf = (spec) => errandOf(spec).spec;
const escaped = (name) => `/${String(name).replaceAll("~", "~0").replaceAll("/", "~1")}`;

function items(spec, body, headers = {}, id?) {
  const { value } = parsePayload(typeof body === "string" ? body : JSON.stringify(body));
  return itemsOf(specOf(spec), { body: value, headers: new Map(Object.entries(headers)), id });
}

describe("a payload", () => {
  test.each([
    ["[9007199254740993, 1.10, 1e3, -0, 7, 0.5]", ["9007199254740993", "1.10", "1e3", "-0", 7, 0.5]],
    ['{"a": "[[[ 1.0 \\" 2.0"}', { a: '[[[ 1.0 " 2.0' }],
  ])("%s keeps each number as it was written", (text, value) => {
    expect(parsePayload(text)).toEqual({ kind: "ok", value });
  });

  test.each(["", "[01]", "{1.0: 2}", "[1,]", "/* */ 1", '"open', "{'a': 1}"])("%j is no JSON", (text) => {
    expect(parsePayload(text)).toEqual({ kind: "invalid", message: "the body is not JSON" });
  });

  test("is accepted exactly if JSON.parse accepts it", () => {
    const damaged = fc
      .tuple(fc.json({ maxDepth: 3 }), fc.nat(40), fc.constantFrom(...'"\\[]{},:-.e0/*\n ', ""))
      .map(([text, at, piece]) => text.slice(0, at) + piece + text.slice(at + 1));
    fc.assert(
      fc.property(damaged, (text) => {
        const { kind } = parsePayload(text);
        if (kind === "ok") expect(() => JSON.parse(text)).not.toThrow();
        else expect(() => JSON.parse(text)).toThrow();
      }),
      { numRuns: 2000 },
    );
  });
});

describe("a pointer", () => {
  const root = { "": 0, "a/b": 1, "~1": 2, list: ["x"], text: "abc" };
  test.each([
    ["/", 0],
    ["/a~1b", 1],
    ["/~01", 2],
    ["/list/0", "x"],
    ...["/list/00", "/list/-", "/list/length", "/text/0", "/constructor", "/__proto__"].map((it) => [it, undefined]),
  ])("%s finds %j", (pointer, value) => {
    expect(valueAt(root, pointer)).toBe(value);
  });

  test("finds and matches whatever is put at its place, and nothing else", () => {
    const step = fc.oneof(fc.nat(2), fc.constantFrom("__proto__", "length", "~", "~0", "/", ""), fc.string());
    const scalar = fc.oneof(fc.string(), fc.boolean(), fc.maxSafeInteger());
    fc.assert(
      fc.property(fc.array(step, { maxLength: 5 }), scalar, scalar, (path, value, other) => {
        const wrap = (inner, name) =>
          typeof name === "number" ? [...Array(name).fill(null), inner] : Object.fromEntries([[name, inner]]);
        const body = JSON.stringify(path.reduceRight(wrap, value));
        const kindFor = (wanted) =>
          items({ webhook: { match: { [path.map(escaped).join("")]: wanted } } }, body)[0].kind;
        expect([kindFor(value), kindFor([other, value])]).toEqual(["run", "run"]);
        expect(kindFor(other)).toBe(`${other}` === `${value}` ? "run" : "ignored");
      }),
      { numRuns: 300 },
    );
  });
});

describe("an item", () => {
  const taking = (parameter, more = {}) => ({
    parameters: [{ name: "P", ...parameter }],
    webhook: { parameters: { P: "/p" } },
    ...more,
  });
  test.each([
    ["a number", {}, { p: 7 }, { parameters: { P: "7" } }],
    ["a list of choices", { type: "choices", values: ["a", "b"] }, { p: ["b", "a"] }, { parameters: { P: "b,a" } }],
    ["null where there is a default", { default: "" }, { p: null }, { kind: "run", parameters: {} }],
    ["nothing where there is none", {}, {}, { reason: "/p is missing, and parameter P has no default" }],
    ["an object", {}, { p: {} }, { reason: "/p must be text, a number or a boolean, for parameter P" }],
    ["a NUL", {}, { p: "\0" }, { reason: "/p: parameter P must not contain a NUL character" }],
    ["a fraction", { type: "integer" }, '{"p": 1.0}', { reason: expect.stringMatching(/^\/p: .* whole number/) }],
  ])("with %s", (_name, parameter, body, want) => {
    expect(items(taking(parameter), body)).toMatchObject([want]);
  });

  test("is refused if its value gives a lock no name", () => {
    expect(items(taking({ pattern: "^.*$" }, { concurrency: { locks: ["db-$(P)"] } }), { p: "A" })[0].kind).toBe(
      "invalid",
    );
  });

  test("of another kind of event is ignored, though it lacks the list", () => {
    const spec = { webhook: { each: "/commits", key: ["/id"], match: { "header:X-GitHub-Event": "push" } } };
    expect(items(spec, {}, { "x-github-event": "star" })).toEqual([
      { kind: "ignored", reason: 'header:X-GitHub-Event is not "push"' },
    ]);
    expect(items(spec, {}, { "x-github-event": "push" })[0].kind).toBe("invalid");
  });

  test("shares a key only with one that has the same values", () => {
    const list = [["a", "b"], ["a", "b"], ["ab", "c"], ["a", "bc"], ["a", ""], ["a"]];
    const found = items({ webhook: { each: "", key: ["/0", "/1"] } }, list, {}, "id");
    const keys = found.map(({ key }) => key);
    expect(keys.map((key) => key && keys.indexOf(key))).toEqual([0, 0, 2, 3, undefined, undefined]);
    expect(found[5].reason).toMatch(/^\/5\/1 must be/);
  });

  test("has by default a key of its place in its delivery, or none", () => {
    const keysOf = (id) => items({ webhook: { each: "" } }, [1, 1], {}, id).map(({ key }) => key);
    expect(new Set([...keysOf("a"), ...keysOf("a"), ...keysOf("b")]).size).toBe(4);
    expect(keysOf(undefined)).toEqual([undefined, undefined]);
  });

  test("that starts a run has values of the declared form, whatever the body", () => {
    const webhook = { each: "", match: { "/go": true }, parameters: { P: "/p" }, key: ["/p"] };
    const spec = { parameters: [{ name: "P", type: "integer" }], webhook };
    const item = fc.oneof(fc.jsonValue(), fc.record({ go: fc.boolean(), p: fc.oneof(fc.integer(), fc.jsonValue()) }));
    fc.assert(
      fc.property(fc.array(item, { minLength: 1 }), (list) => {
        const found = items(spec, list);
        expect(found).toHaveLength(list.length);
        for (const [at, { kind, parameters }] of found.entries()) {
          expect(kind === "ignored").toBe(`${list[at]?.go}` !== "true");
          if (kind === "run") expect(parameters.P).toMatch(/^-?\d+$/);
        }
      }),
    );
  });
});

test.each([
  [{ webhook: { match: { status: "firing" } } }, "must be a JSON pointer"],
  [{ webhook: { match: { "/a~b": "x" } } }, "must be a JSON pointer"],
  [{ webhook: { match: { "/v": 3.1 } } }, "put quotes"],
  [{ webhook: { match: { "/v": [] } } }, "or a list of them"],
  [{ webhook: { match: { "header:Authorization": "x" } } }, "holds a credential"],
  [{ webhook: { parameters: { P: "/p" } } }, "no such parameter"],
  [{ parameters: [{ name: "P", type: "secret" }], webhook: { parameters: { P: "/p" } } }, "cannot give a secret"],
  [{ parameters: [{ name: "P", required: true }] }, "P is required"],
  [{ concurrency: { policy: "Replace" }, webhook: { each: "/a" } }, "replace each other"],
])("%j is refused", (spec, message) => {
  expect(webhookProblem(specOf(spec)).message).toContain(message);
});

const run = (state, more = {}) => ({ trigger: {}, state, ...more });
const [active, fresh, waiting] = [run({ start: {} }), run({}), run({ why: {} })];

test.each([
  ["a queue and its place", { maxQueued: 2 }, [], 3],
  ["what is left of those", { maxQueued: 2 }, [active, fresh, run({ finish: {} })], 1],
  ["none while the queue waits for something else", { maxQueued: 2 }, [waiting, waiting], 0],
  ["as much beside a backfill", { maxQueued: 0 }, [run({ why: {} }, { trigger: { backfill: true } })], 1],
  ["none under Skip at the limit", { policy: "Skip" }, [active], 0],
  ["a whole delivery under Allow", { policy: "Allow", maxQueued: 0 }, [active], 100],
])("there is room for %s", (_name, concurrency, runs, room) => {
  expect(roomIn(specOf({ concurrency }), runs, 0, 0)).toBe(room);
});

test.each(["Queue", "Skip"])("under %s, a sender's run waits where a person's is skipped", (policy) => {
  const gateOf = (requestedBy) => gatesOf(errandOf({ concurrency: { policy } }), { trigger: {}, requestedBy }, {})[0];
  expect(gateOf("errand:sender:ci")).toMatchObject({ whenFull: "wait", maxWaiting: undefined });
  expect(gateOf("ana").maxWaiting).toBe(20);
});

import { expect, test } from "vitest";
import {
  activeRun,
  attemptWith,
  because,
  finishedRun,
  startedStep,
  unstartedRun,
} from "../../../../test/support/engine.js";
import { CREATED_AT, errandSpecOf, nativeCluster, nativeRuns } from "../../../../test/support/native.js";
import { errandRuns, errands } from "../../../api/errand/resources.js";
import { childKey, childrenToResume } from "../resume/children.js";
import { isStoppedByParent, runsAbove, whyUnlinked } from "./parents.js";

const parameters = [{ name: "DB" }, { name: "TOKEN", type: "secret" }];
const call = {
  name: "each",
  parallel: { keys: ["orders", "users"] },
  errand: { name: "migrate", parameters: { DB: "db-$(ERRAND_KEY)" } },
};
const attempt = attemptWith(undefined, { name: "child", step: "each", index: 1 });

async function family({ step, callee, asked, caller } = {}) {
  const cluster = nativeCluster({ steps: [{ ...call, ...step }], ...caller });
  const putCallee = (spec) =>
    cluster.put(errands, { metadata: { name: "migrate" }, spec: errandSpecOf({ parameters, ...spec }) });
  putCallee(callee);
  const spec = { requestedBy: "ana", ...asked };
  const work = await cluster.request(spec).work();
  const parentWith = (attempts, state) =>
    cluster.request(spec, {
      state: activeRun(1, { state: { work, steps: [startedStep(attempts, { name: "each" })], ...state } }).state,
    });
  const { object, run } = parentWith([attempt]);
  const request = () => cluster.ask((reader) => nativeRuns.children.request(object, run, attempt, reader));
  const makeChild = async (change) => {
    const manifest = (await request()).value.manifestOf({});
    return cluster.put(errandRuns, { ...manifest, spec: { ...manifest.spec, ...change } });
  };
  const look = (own, definition = "migrate") =>
    cluster.ask((reader) => nativeRuns.children.look(object, { ...attempt, ...own }, { definition }, reader));
  return { ...cluster, work, putCallee, parentWith, requestChild: request, makeChild, look };
}

test("a child has its index's values, and its parent's requester, time and override", async () => {
  const inherited = { requestedBy: "ana", scheduledTime: "2020-01-01T00:00:00Z", overrideFreeze: true };
  const { requestChild } = await family({ asked: inherited });
  const { metadata, spec } = (await requestChild()).value.manifestOf({}, "trace");
  expect(spec).toEqual({
    errand: "migrate",
    parent: { name: "run", uid: "uid-run", step: "each" },
    parameters: { DB: "db-users" },
    cancel: false,
    ...inherited,
  });
  expect(metadata).toMatchObject({
    name: "child",
    labels: { "errand.dev/errand": "migrate" },
    annotations: { "errand.dev/errand-uid": "uid-migrate", traceparent: "trace" },
    ownerReferences: [{ uid: "uid-run", controller: true }],
    finalizers: ["errand.dev/until-recorded"],
  });
});

test.each([
  [undefined, undefined],
  ["Always", true],
])("whether the child of a step that runs on %s passes freezes", async (when, want) => {
  expect((await (await family({ step: { when } })).makeChild()).spec.overrideFreeze).toBe(want);
});

test("a secret is sealed afresh for the child, and is none of its plain values", async () => {
  const envelope = `sealed2:${CREATED_AT}:x`;
  const { requestChild } = await family({
    caller: { parameters: [{ name: "MINE", type: "secret" }] },
    step: { errand: { name: "migrate", parameters: { TOKEN: "$(MINE)" } } },
    asked: { sealedParameters: { MINE: envelope } },
  });
  const { secrets, manifestOf } = (await requestChild()).value;
  expect(secrets).toMatchObject([
    {
      envelope,
      from: { definitionUid: "uid-job", run: "run", name: "MINE" },
      to: { definitionUid: "uid-migrate", run: "child", name: "TOKEN" },
    },
  ]);
  expect(manifestOf({ TOKEN: "resealed" }).spec).toMatchObject({
    parameters: undefined,
    sealedParameters: { TOKEN: "resealed" },
  });
});

test("no child is made of an Errand that no longer fits the call", async () => {
  const { putCallee, requestChild } = await family();
  putCallee({ parameters: [] });
  expect((await requestChild()).why).toEqual(because("InvalidCall", expect.stringContaining("has no such parameter")));
});

test("no child is made of an Errand that is gone", async () => {
  const { ask, request } = nativeCluster({ steps: [call] });
  const { object, run } = request(
    {},
    { state: activeRun(1, { state: { work: errandSpecOf({ steps: [call] }) } }).state },
  );
  expect((await ask((reader) => nativeRuns.children.request(object, run, attempt, reader))).why).toEqual(
    because("ErrandNotFound", "There is no Errand migrate in namespace ns"),
  );
});

test.each([
  ["a plain parameter", { name: "MINE", default: "" }, "DB"],
  ["a secret parameter", { name: "MINE", type: "secret" }, "TOKEN"],
])("no child is made if %s that the call passes on is empty", async (_name, mine, to) => {
  const { requestChild } = await family({
    caller: { parameters: [mine] },
    step: { errand: { name: "migrate", parameters: { [to]: "$(MINE)" } } },
  });
  expect((await requestChild()).why).toEqual(
    because("InvalidVariable", `spec.steps[0].errand.parameters.${to}: $(MINE) is empty`),
  );
});

test.each([
  ["the run that it made", {}, {}, "uid-child"],
  ["no run that someone else made of that name", { parameters: { DB: "other" } }, {}, undefined],
  ["no such run without a parent", { parent: undefined }, {}, undefined],
  ["the run whose UID it stored", {}, { uid: "uid-child" }, "uid-child"],
  ["no namesake of that", {}, { uid: "first" }, undefined],
])("a parent adopts %s", async (_name, change, own, want) => {
  const { makeChild, look } = await family();
  await makeChild(change);
  expect((await look(own)).child?.uid).toBe(want);
});

test("a parent does not adopt the child of an earlier run of its name", async () => {
  const { ask, makeChild, request } = await family();
  await makeChild();
  const { object } = request({}, { uid: "later" });
  const { child } = await ask((reader) => nativeRuns.children.look(object, attempt, { definition: "migrate" }, reader));
  expect(child).toBeUndefined();
});

test.each([
  [{ approval: {} }, { uid: "gone" }, true],
  [{ steps: [{ name: "pause", approval: {} }] }, { uid: "gone" }, true],
  [{}, { uid: "gone" }, false],
  [{ approval: {} }, {}, false],
])("whether a child of %j that is absent may have lacked approval (%j)", async (callee, own, want) => {
  expect((await (await family({ callee })).look(own)).unapproved).toBe(want);
});

test("an absent child may have lacked approval if its Errand is gone, or calls one that needs it", async () => {
  const { look, put } = await family({ callee: { approval: {} } });
  put(errands, { metadata: { name: "outer" }, spec: errandSpecOf({ steps: [call] }) });
  for (const name of ["gone", "outer"]) expect((await look({ uid: "gone" }, name)).unapproved).toBe(true);
});

const approval = { digest: "d", count: 1, by: [], expiresAt: 1000 };
const [plain, rejected] = [
  startedStep([attemptWith("stopped")], { name: "a" }),
  startedStep([], { name: "b", approval, unapproved: true }),
];

test.each([
  [
    "failed, and a step of it was not approved",
    {},
    finishedRun(1, "Failed", { state: { steps: [plain, rejected] } }),
    true,
  ],
  ["has that step, and goes on", {}, activeRun(1, { state: { steps: [rejected] } }), false],
  ["has that step, and succeeded", {}, finishedRun(1, "Succeeded", { state: { steps: [rejected] } }), false],
  [
    "was approved, and failed",
    { approval: {} },
    finishedRun(1, "Failed", { state: { steps: [plain], approval } }),
    false,
  ],
  ["ended while it waited for approval", {}, unstartedRun(1, "Skipped", { state: { approval } }), true],
  ["ended in its queue, and needed none", {}, unstartedRun(1, "Failed"), false],
])("whether approval was lacking for a child that %s", async (_name, callee, { state }, want) => {
  const { look, request } = await family({ callee });
  request({ errand: "migrate" }, { name: "child", state });
  expect((await look({ uid: "uid-child" })).unapproved).toBe(want);
});

test.each([
  ["waits until its parent has stored its UID", {}, {}, "ignore"],
  ["and then goes on", {}, { uid: "uid-child" }, undefined],
  ["fails if the parent has another", {}, { uid: "first" }, "invalid"],
  ["or has given it up", {}, { verdict: "stopped" }, "invalid"],
  ["or did not make it", { parameters: { DB: "other" } }, {}, "invalid"],
])("a child %s", async (_name, change, own, want) => {
  const { ask, makeChild, parentWith } = await family();
  const child = await makeChild(change);
  parentWith([{ ...attempt, ...own }]);
  expect((await ask((cluster) => whyUnlinked(child, cluster)))?.kind).toBe(want);
});

test("a child is known by its own step and name, among its parent's others", async () => {
  const { ask, makeChild, parentWith } = await family();
  const child = await makeChild();
  const attempts = [attemptWith("failed"), { ...attempt, uid: "uid-child" }];
  parentWith([], { steps: [plain, startedStep(attempts, { name: "each" })] });
  expect(await ask((cluster) => whyUnlinked(child, cluster))).toBeUndefined();
});

test.each([
  ["is gone", undefined],
  [
    "has been replaced",
    { uid: "later", state: { steps: [startedStep([{ ...attempt, uid: "uid-child" }], { name: "each" })] } },
  ],
  ["has no status", {}],
  ["has no steps", { state: activeRun(1).state }],
  ["has no such step", { state: { steps: [plain] } }],
  ["has not begun that step", { state: { steps: [startedStep([], { name: "each" })] } }],
  ["did not sign it", { state: { steps: [startedStep([attempt], { name: "each" })] } }],
])("a run is refused if the parent that it claims %s", async (_name, parent) => {
  const { ask, request } = nativeCluster();
  if (parent) request({}, parent);
  const { object } = request({ parent: { name: "run", uid: "uid-run", step: "each" } }, { name: "child" });
  expect((await ask((cluster) => whyUnlinked(object, cluster))).why).toEqual(
    because("InvalidRun", "Run run did not make this run. Only the operator sets spec.parent; leave it out"),
  );
});

test.each([
  ["not while its attempt goes on", [attempt, attemptWith("stopped")], {}, false],
  ["nor while its parent has stored no attempt", [], {}, false],
  ["or no steps", [], { steps: [] }, false],
  ["once that is stopped", [{ ...attempt, verdict: "stopped" }], {}, true],
  ["or its parent has finished", [attempt], { finish: { at: 1, logicalTime: 2 } }, true],
])("it cancels itself %s", async (_name, attempts, state, want) => {
  const { ask, makeChild, parentWith } = await family();
  const child = await makeChild();
  parentWith(attempts, state);
  expect(await ask((cluster) => isStoppedByParent(child, cluster))).toBe(want);
});

test.each([
  ["one that failed after some work", "failed", 1, [], ["child"]],
  ["none that did no work", "failed", undefined, [], []],
  ["none that succeeded", "succeeded", 1, [], []],
  ["none of a step that is redone", "failed", 1, ["each"], []],
  [
    "or is refused, if that child is gone",
    "lost",
    1,
    [],
    "step each cannot carry on, unless --redo each gives it fresh children",
  ],
])("a resume carries on from %s", async (_name, verdict, startedAt, redo, want) => {
  const { ask, errand, request, parentWith, work } = await family();
  const steps = [startedStep([attemptWith("failed", { startedAt })])];
  const { state } = finishedRun(1, "Failed", {
    state: { steps, work: { ...errandSpecOf({ parallel: { count: 1 } }), errandUid: "uid-migrate" } },
  });
  if (verdict !== "lost") request({ errand: "migrate" }, { name: "child", state });
  const { object, run } = parentWith([{ ...attempt, uid: "uid-child", verdict, startedAt: 1 }]);
  const { value = {}, why } = await ask((cluster) =>
    childrenToResume({ object, run, work }, errand, new Set(redo), false, cluster),
  );
  expect(why?.message ?? Object.values(value)).toEqual(why ? expect.stringContaining(want) : want);
});

test.each([
  ["is refused if it is gone unseen, since it may have done work", { verdict: "lost" }, "CannotResume"],
  ["is refused if it was told to stop, and is gone", { verdict: "stopped" }, "CannotResume"],
  ["makes a fresh one if it was seen to fail in its queue", { verdict: "failed" }, undefined],
  ["makes a fresh one if it was never adopted", { verdict: "stopped", uid: undefined }, undefined],
])("a resume after a child that was not seen to start %s", async (_name, own, want) => {
  const { ask, errand, parentWith, work } = await family();
  const { object, run } = parentWith([{ ...attempt, uid: "uid-child", startedAt: undefined, ...own }]);
  const { value, why } = await ask((cluster) =>
    childrenToResume({ object, run, work }, errand, new Set(), false, cluster),
  );
  expect([value, why?.reason]).toEqual([undefined, want]);
});

const resumedChildren = { children: { [childKey("each", call.parallel, 1)]: "earlier" } };
const earlierWith = (DB) => [
  { errand: "migrate", parameters: { DB } },
  {
    name: "earlier",
    state: finishedRun(1, "Failed", {
      state: {
        steps: [startedStep([attemptWith("failed", { startedAt: 1 })])],
        work: { ...errandSpecOf({ parallel: { count: 1 } }), errandUid: "uid-migrate" },
      },
    }).state,
  },
];

test("a second resume still carries on from the first child, if the next was stopped in its queue", async () => {
  const { ask, errand, parentWith, request, work } = await family();
  request(...earlierWith("db-users"));
  request({ errand: "migrate" }, { name: "child" });
  const { object, run } = parentWith([{ ...attempt, uid: "uid-child", verdict: "stopped" }]);
  const earlier = { object, run, work: { ...work, resumed: resumedChildren } };
  const { value } = await ask((cluster) => childrenToResume(earlier, errand, new Set(), false, cluster));
  expect(value).toEqual(resumedChildren.children);
});

test.each([
  ["resumes the earlier one, which had its values", "db-users", { resume: "earlier", parameters: undefined }],
  ["is fresh if that had others", "db-old", { resume: undefined, parameters: { DB: "db-users" } }],
  ["is not fresh if that is gone, so that no work is repeated", undefined, { resume: "earlier" }],
])("the child of a resume %s", async (_name, DB, want) => {
  const { ask, parentWith, request, work } = await family();
  if (DB) request(...earlierWith(DB));
  const { object, run } = parentWith([attempt], { work: { ...work, resumed: resumedChildren } });
  const { value } = await ask((reader) => nativeRuns.children.request(object, run, attempt, reader));
  expect(value.manifestOf({}).spec).toMatchObject(want);
});

test.each([
  ["nothing, if its parent's empty redo answers for it", true, "db-users", []],
  ["what its own handlers say otherwise", undefined, "db-users", undefined],
  ["no steps if it is fresh", true, "db-old", undefined],
])("the child of a resume redoes %s", async (_name, childrenRedoNothing, DB, want) => {
  const { ask, parentWith, request, work } = await family();
  request(...earlierWith(DB));
  const { object, run } = parentWith([attempt], {
    work: { ...work, resumed: { ...resumedChildren, childrenRedoNothing } },
  });
  const { value } = await ask((reader) => nativeRuns.children.request(object, run, attempt, reader));
  expect(value.manifestOf({}).spec.redo).toEqual(want);
});

test("one value that differs is enough for a fresh child", async () => {
  const { ask, parentWith, request, work } = await family({
    callee: { parameters: [{ name: "DB" }, { name: "MODE" }] },
    step: { errand: { name: "migrate", parameters: { DB: "db-users", MODE: "new" } } },
  });
  request(...earlierWith("db-users"));
  const { object, run } = parentWith([attempt], { work: { ...work, resumed: resumedChildren } });
  const { value } = await ask((reader) => nativeRuns.children.request(object, run, attempt, reader));
  expect(value.manifestOf({}).spec).toMatchObject({ resume: undefined, parameters: { DB: "db-users", MODE: "new" } });
});

test.each([
  ["is fresh once the call no longer gives a value", { parameters: { DB: "db-users", MODE: "force" } }, undefined],
  ["even if the earlier one had that from a resume", { resume: "first" }, undefined],
  ["goes on if only a default has changed", { parameters: { DB: "db-users" } }, "earlier"],
])("the child of a resume %s", async (_name, asked, want) => {
  const { ask, parentWith, request, work } = await family({
    callee: { parameters: [{ name: "DB" }, { name: "MODE", default: "safe" }] },
  });
  const values = { DB: "db-users", MODE: "force" };
  const { state } = earlierWith("db-users")[1];
  request({ errand: "migrate", parameters: values }, { name: "first" });
  request(
    { errand: "migrate", ...asked },
    { name: "earlier", state: { ...state, work: { ...state.work, defaults: values } } },
  );
  const { object, run } = parentWith([attempt], { work: { ...work, resumed: resumedChildren } });
  const { value } = await ask((reader) => nativeRuns.children.request(object, run, attempt, reader));
  expect(value.manifestOf({}).spec.resume).toBe(want);
});

test("a run looks up no further than calls can go, whatever parents its spec claims", async () => {
  const { ask, put } = nativeCluster();
  const [lowest] = [0, 1, 2, 3, 4, 5, 6].map((depth) => {
    const parent = { name: `run-${depth + 1}`, uid: `uid-run-${depth + 1}`, step: "each" };
    return put(errandRuns, { metadata: { name: `run-${depth}` }, spec: { errand: "job", parent } });
  });
  const above = await ask((cluster) => runsAbove(lowest, cluster));
  expect(above.map(({ metadata }) => metadata.name)).toEqual(["run-1", "run-2", "run-3", "run-4"]);
});

import { describe, expect, test } from "vitest";
import { clusterOf, configMap, definition, inline, ownedBy, sharing } from "../../../../test/support/keptn-objects.js";
import { definitionUpkeep, taskUpkeep } from "./upkeep.js";

describe("a definition's ConfigMap", () => {
  const review = (deno, ...objects) => definitionUpkeep.review(definition({ deno }), clusterOf(objects));
  const generated = (code, metadata?) => configMap("keptnfn-def", { code }, metadata);
  const ours = ownedBy("uid-def");
  const written = { metadata: { ownerReferences: [{ uid: "uid-def", controller: true }] }, data: { code: "run()" } };

  test.each([
    ["is made", inline, [], [{ kind: "create", manifest: written }], "keptnfn-def"],
    ["is left alone when right", inline, [generated("run()", ours)], [], "keptnfn-def"],
    ["is repaired", inline, [generated("other()", ours)], [{ kind: "patch", patch: written }], "keptnfn-def"],
    ["is adopted from Keptn", inline, [generated("run()")], [{ kind: "patch", patch: written }], "keptnfn-def"],
    ["is not taken from another owner", inline, [generated("other()", ownedBy("else"))], [], undefined],
    [
      "goes with the inline code",
      { httpRef: { url: "u" } },
      [generated("run()", ours)],
      [{ kind: "delete" }],
      undefined,
    ],
    ["keeps the script that a task runs", inline, [generated("old()", ours), sharing("old()")], [], "keptnfn-def"],
    [
      "takes an edit once that task has finished",
      inline,
      [generated("old()", ours), sharing("old()", { finish: {} })],
      [{ kind: "patch", patch: written }],
      "keptnfn-def",
    ],
    [
      "is repaired under a task",
      inline,
      [generated("other()", ours), sharing("run()")],
      [{ kind: "patch", patch: written }],
      "keptnfn-def",
    ],
    ["is left for a task to put back", inline, [sharing("old()")], [], "keptnfn-def"],
    ["stays for a task", { httpRef: { url: "u" } }, [generated("old()", ours), sharing("old()")], [], undefined],
    ["is only named if it is the user's", { configMapRef: { name: "cm" } }, [configMap("cm", {})], [], "cm"],
    ["is not named while missing", { configMapRef: { name: "cm" } }, [], [], undefined],
  ])("%s", (_name, deno, objects, writes, name) => {
    const answer = review(deno, ...objects);
    expect(answer.writes).toMatchObject(writes);
    expect(answer.status?.function.configMap).toBe(name);
  });
});

test("an unfinished task puts back the ConfigMap that it mounts", () => {
  const writes = (task, ...objects) => taskUpkeep.review(task, clusterOf(objects)).writes;
  const metadata = { name: "keptnfn-def", ownerReferences: [{ name: "earlier", controller: false }] };
  expect(writes(sharing("old()"))).toMatchObject([{ kind: "create", manifest: { metadata, data: { code: "old()" } } }]);
  expect(writes(sharing("old()"), configMap("keptnfn-def", { code: "old()" }))).toEqual([]);
  expect(writes(sharing("old()", { finish: {} }))).toEqual([]);
});

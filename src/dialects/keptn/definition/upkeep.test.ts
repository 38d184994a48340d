import { describe, expect, test } from "vitest";
import { clusterOf, configMap, definition, inline, ownedBy } from "../../../../test/support/keptn-objects.js";
import { definitionUpkeep } from "./upkeep.js";

describe("F8: a definition's ConfigMap", () => {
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
    ["is only named if it is the user's", { configMapRef: { name: "cm" } }, [configMap("cm", {})], [], "cm"],
    ["is not named while missing", { configMapRef: { name: "cm" } }, [], [], undefined],
  ])("%s", (_name, deno, objects, writes, name) => {
    const answer = review(deno, ...objects);
    expect(answer.writes).toMatchObject(writes);
    expect(answer.status?.function.configMap).toBe(name);
  });
});

import { expect, test } from "vitest";
import { errandSchema } from "../../api/errand/crds.js";
import { EMPTY_CLUSTER } from "../../client/cluster-reader.js";
import { underPresentRules } from "./freeze.js";
import { attemptWorkload } from "./pod/workload.js";
import { readRun } from "./status.js";

const script = { runtime: "shell", source: "false; true" };
const { spec } = errandSchema.parse({ spec: { steps: ["first", "later"].map((name) => ({ name, script })) } });
const released = { ...spec, errandUid: "errand-uid" };

function commandOf(work) {
  const object = { metadata: { namespace: "n", name: "r", uid: "u" }, spec: { errand: "e" } };
  const id = { step: "later", index: 0, number: 2 };
  const { manifest } = attemptWorkload(object, readRun(object), work, id, { image: "errand" }, EMPTY_CLUSTER);
  return manifest.spec.containers[0].command[2];
}

test("a run that release 1 froze starts its later steps and retries with no launcher, and not strictly", () => {
  expect(commandOf(released)).toMatch(/\nexec sh "\$\$ERRAND_SCRIPT"$/);
});

test("a run that is frozen now has both", () => {
  const { work } = underPresentRules({ kind: "ok", value: { work: released } }).value;
  expect(commandOf(work)).toMatch(/trap stop .* -e -o pipefail /s);
});

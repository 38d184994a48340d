import { expect, test } from "vitest";
import { upgradeFindings } from "../../../../test/support/upgrade-findings.js";

const script = { runtime: "python", source: "pass" };
const reading = { ...script, envFrom: [{ configMapRef: { name: "plan" } }] };
const object = (kind, spec, status?) => ({
  apiVersion: "errand.dev/v1",
  kind,
  metadata: { name: "apply" },
  spec,
  status,
});
const errand = (spec) => object("Errand", { script, ...spec });
const run = (spec, status?) => object("ErrandRun", { errand: "apply", ...spec }, status);
const sealedParameters = { TOKEN: `sealed1:${"a".repeat(108)}` };
const queued = { phase: "Queued" };

test.each([
  ["approval with no input", [errand({ approval: {} })], undefined],
  ["an input with no approval", [errand({ script: reading })], undefined],
  ["approval with a ConfigMap", [errand({ approval: {}, script: reading })], "covers ConfigMap plan"],
  [
    "approval in a chain",
    [errand({ approval: {}, triggers: { after: [{ errand: "plan" }] } })],
    "can no longer approve",
  ],
  ["a request for approval without a name", [errand({ approval: {} }), run({}, queued)], "fails without requestedBy"],
  ["any other request without one", [errand({}), run({})], undefined],
  ["a name in a file", [run({ requestedBy: "ana" })], "spec.requestedBy: the admission policy"],
  ["a name that was admitted", [run({ requestedBy: "ana" }, queued)], undefined],
  ["an override", [run({ overrideFreeze: true })], "the verb override"],
  ["a secret parameter", [errand({ parameters: [{ name: "TOKEN", type: "secret" }] })], "Upgrade each command line"],
  ["an envelope in a file", [run({ sealedParameters })], "only in a run that release 1 has seen"],
  ["an envelope that waits", [run({ sealedParameters }, queued)], undefined],
])("%s", async (_name, manifests, want) => {
  expect(await upgradeFindings(...manifests)).toEqual(want ? [expect.stringContaining(want)] : []);
});

test("a restart", async () => {
  const restarts = object("Errand", { restart: [{ kind: "Deployment", name: "api" }] });
  expect(await upgradeFindings(restarts)).toContainEqual(expect.stringContaining("whoever applies this Errand"));
});

test("an approval is listed for a Secret that another errand writes, and for no other", async () => {
  const script = { runtime: "python", source: "pass" };
  const envFrom = ["plan", "login"].map((name) => ({ secretRef: { name } }));
  const errand = (name, spec) => ({ apiVersion: "errand.dev/v1", kind: "Errand", metadata: { name }, spec });
  const found = await upgradeFindings(
    errand("plan", { script, outputs: [{ secret: "plan" }] }),
    errand("apply", { approval: {}, script: { ...script, envFrom } }),
  );
  expect(found).toEqual([expect.stringContaining("it now covers Secret plan, which an errand writes")]);
});

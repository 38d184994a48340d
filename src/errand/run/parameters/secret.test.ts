import { describe, expect, test } from "vitest";
import { activeRun, finishedRun } from "../../../../test/support/engine.js";
import { CREATED_AT, nativeCluster } from "../../../../test/support/native.js";
import { secrets } from "../../../kube/objects.js";
import { sealerTo } from "../../../model/hpke.js";
import { openParameter, sealParameter } from "../../../model/sealed-parameter.js";
import { MINUTE } from "../../../model/time.js";
import { generateKeyPair } from "../../../outputs/keys.js";
import { errandAdapter } from "../../client/adapter.js";
import { envelopeProblem, sealingProblem, secretEnv } from "./secret.js";

const { publicKey, privateKey } = await generateKeyPair();
const creationTimestamp = "2030-01-01T00:00:00Z";
const now = Date.parse(creationTimestamp);
const request = { requestedBy: "ana", parameters: { HOST: "db" } };
const binding = { namespace: "n", definitionUid: "uid", run: "login-1", name: "TOKEN", request };
const envelope = await sealParameter("hunter2", publicKey, binding, now);

test.each([
  ["its own request", {}, "hunter2"],
  ["another requester", { requestedBy: "bo" }, undefined],
  ["other parameters", { parameters: { HOST: "elsewhere" } }, undefined],
  ["no parameters", { parameters: undefined }, undefined],
  ["a key", { key: "k" }, undefined],
  ["a resume", { resume: "login-0" }, undefined],
])("an envelope, opened for %s", async (_name, change, want) => {
  expect(await openParameter(envelope, privateKey, { ...binding, request: { ...request, ...change } })).toBe(want);
});

test("an envelope's time and version cannot be changed", async () => {
  for (const prefix of [`sealed2:${now + 1}:`, "sealed1:"])
    expect(await openParameter(envelope.replace(/^.*:/, prefix), privateKey, binding)).toBeUndefined();
});

test("an envelope of release 1 opens", async () => {
  const seal = await sealerTo(publicKey, "errand-parameter:1:n:uid:login-1:TOKEN");
  const released = `sealed1:${(await seal(Buffer.from("hunter2"))).toString("base64url")}`;
  expect(await openParameter(released, privateKey, binding)).toBe("hunter2");
});

test.each([
  ["sealed just in time", `sealed2:${now - 10 * MINUTE}:x`, "ana", undefined, undefined],
  ["sealed too long before", `sealed2:${now - 10 * MINUTE - 1}:x`, "ana", undefined, "ParameterUnreadable"],
  ["dated ahead", `sealed2:${now + 10 * MINUTE + 1}:x`, "ana", undefined, "ParameterUnreadable"],
  ["without a requester", `sealed2:${now}:x`, undefined, undefined, "RequesterUnknown"],
  ["of release 1, in a new run", "sealed1:x", "ana", undefined, "ParameterUnreadable"],
  ["of release 1, in a run that it queued", "sealed1:x", undefined, "Queued", undefined],
])("an envelope %s", (_name, TOKEN, requestedBy, phase, want) => {
  const run = {
    metadata: { creationTimestamp },
    spec: { requestedBy, sealedParameters: { TOKEN } },
    status: { phase },
  };
  expect(envelopeProblem(run)?.reason).toBe(want);
});

test.each([
  ["sealed1:x", /^parameter TOKEN was sealed by a client of release 1. Upgrade/],
  ["sealed2:1:x", /^parameter TOKEN was not sealed within 10m of the run's creation/],
])("the envelope %s is refused with a remedy, unless a parent vouches for it", (TOKEN, message) => {
  const spec = { requestedBy: "ana", sealedParameters: { TOKEN } };
  const problemOf = (spec) => envelopeProblem({ metadata: { creationTimestamp }, spec });
  expect(problemOf(spec).message).toMatch(message);
  expect(problemOf({ ...spec, parent: { name: "release-1" } })).toBeUndefined();
});

test.each([
  [{ TOKEN: "x" }, undefined],
  [{ PIN: "x" }, "parameter TOKEN is required; give it a value"],
  [{ TOKEN: "x", OTHER: "x" }, "spec.sealedParameters has a name that is no secret parameter"],
])("the sealed parameters %j are held to their declarations", (sealedParameters, message) => {
  const declared = [{ name: "TOKEN", required: true }, { name: "PIN" }];
  expect(sealingProblem({ spec: { sealedParameters } }, declared)).toEqual(
    message && { reason: "InvalidParameter", message },
  );
});

test.each([
  [{ TOKEN: "hunter2" }, "invalid"],
  [{}, "ok"],
])("a client that cannot read the Errand, with the parameters %j", (parameters, want) => {
  const start = errandAdapter.start({ namespace: "n", name: "login" }, undefined, { parameters, suffix: "1" });
  expect(start.kind).toBe(want);
});

const given = { parameters: { HOST: "db", TOKEN: "hunter2" } };

test.each([
  ["what the operator recorded", given, { finishTime: "t", parameters: { HOST: "db" } }, { HOST: "db" }],
  ["nothing, if it ended without a record", given, { finishTime: "t" }, {}],
  ["the defaults that release 1 froze", {}, { finishTime: "t", work: { defaults: { HOST: "a" } } }, { HOST: "a" }],
])("a finished run shows %s", (_name, spec, status, want) => {
  expect(errandAdapter.resolvedParametersOf({ spec, status })).toEqual(want);
});

test("a secret parameter comes from the run's Secret, and one that was not given is empty", () => {
  const run = { metadata: { name: "login-1", uid: "uid" }, spec: { sealedParameters: { TOKEN: envelope } } };
  expect(secretEnv(run, { secrets: [{ name: "TOKEN" }, { name: "PIN" }] })).toEqual([
    {
      name: "TOKEN",
      valueFrom: { secretKeyRef: { name: expect.stringMatching(/^login-1-\w{8}-parameters$/), key: "TOKEN" } },
    },
    { name: "PIN", value: "" },
  ]);
});

describe("a run with a secret parameter", () => {
  const errand = { parameters: [{ name: "TOKEN", type: "secret", pattern: "^t" }] };
  const envelope = `sealed2:${CREATED_AT}:x`;
  const asked = { requestedBy: "ana", sealedParameters: { TOKEN: envelope } };

  test("has it opened for this request alone, checked, and put in a Secret of its own", async () => {
    const { object, attempt } = nativeCluster(errand).request(asked);
    const { values, secretOf } = (await attempt()).sealed;
    expect(values).toEqual({
      TOKEN: {
        envelope,
        binding: { namespace: "ns", definitionUid: "uid-job", run: "run", name: "TOKEN", request: object.spec },
      },
    });
    expect(secretOf({ TOKEN: "t" }).value.manifest).toMatchObject({
      kind: "Secret",
      metadata: {
        namespace: "ns",
        name: expect.stringMatching(/^run-\w+-parameters$/),
        labels: { "errand.dev/errand": "job" },
        ownerReferences: [{ uid: "uid-run" }],
      },
      immutable: true,
      data: { TOKEN: "dA==" },
    });
    expect(secretOf({ TOKEN: "x" }).why.reason).toBe("InvalidParameter");
    expect((await nativeCluster(errand).request().attempt()).sealed).toBeUndefined();
  });

  test("has that Secret deleted once it has finished", async () => {
    const { put, request } = nativeCluster(errand);
    const { metadata } = (await request(asked).attempt()).sealed.secretOf({ TOKEN: "t" }).value.manifest;
    const spentBy = async ({ state }) => (await request(asked, { state }).controls()).spentConfig;
    expect(await spentBy(finishedRun(1, "Failed"))).toEqual([]);
    put(secrets, { metadata });
    expect([await spentBy(activeRun(1)), await spentBy(finishedRun(1, "Failed"))]).toEqual([
      [],
      [{ kind: "Secret", name: metadata.name }],
    ]);
    expect((await request({}, { state: finishedRun(1, "Failed").state }).controls()).spentConfig).toEqual([]);
  });
});

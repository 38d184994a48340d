/** These values are in users' clusters. A change to any of them makes an upgrade run things again. */
import { expect, test } from "vitest";
import { errandSchema } from "../api/errand/crds.js";
import { shortHash } from "../model/names.js";
import { errandDefinitions } from "./definition/adapter.js";
import { errandRunDialect } from "./run/adapter.js";
import { runName } from "./run/trigger.js";

test("the names of runs and attempts stay as they are", () => {
  const { attemptName } = errandRunDialect({ image: "errand" });
  const run = { metadata: { name: "backup-1", uid: "run-uid" } };
  expect([
    runName("backup", "errand-uid", { sequence: 7 }),
    runName("b".repeat(100), "errand-uid", { slot: 1_900_000_000_000 }),
    attemptName(run, undefined, {}, { index: 0, number: 1 }),
    attemptName(run, undefined, { parallel: { count: 5 } }, { index: 4, number: 2 }),
  ]).toMatchInlineSnapshot(`
    [
      "backup-7-33dec1",
      "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb-d6cbb053-1900000000-33dec1",
      "backup-1-7551-1",
      "backup-1-7551-4-2",
    ]
  `);
});

test("the revision of a spec, with today's defaults filled in, stays as it is", () => {
  const env = [{ name: "A", valueFrom: { secretKeyRef: { name: "narrow", key: "a" } } }];
  const { spec } = errandSchema.parse({
    spec: {
      triggers: { once: {}, schedule: { cron: ["@daily"] } },
      parameters: [{ name: "N", default: 3, type: "integer" }],
      script: { runtime: "shell", source: "true", env, envFrom: [{ configMapRef: { name: "whole" } }] },
      outputs: [{ secret: "out" }],
    },
  });
  const errand = { metadata: { namespace: "n", name: "e" }, spec };
  const extract = (_resource, _at, what, keys) => what.compute({ data: { a: "MQ==", b: "Mg==" } }, keys, shortHash);
  const cluster = { keyId: "k", digest: shortHash, extract };
  const { once, schedule } = errandDefinitions.read(errand, cluster);
  expect([
    errandDefinitions.stateTriggers.revision(errand, cluster).parts,
    once.edit,
    schedule.fingerprint,
  ]).toMatchInlineSnapshot(`
    [
      {
        "ConfigMap whole": "b2c01627",
        "Secret narrow": "86b9be65",
        "The work": "b5c9768a",
      },
      "db39d770",
      "2215dc60",
    ]
  `);
});

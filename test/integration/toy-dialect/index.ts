/** A whole dialect: a Toy is a run of one shell command. */
import { z } from "zod";
import { buildCrd, open } from "../../../src/api/crd.js";
import type { DialectDescriptor } from "../../../src/dialects/contract/descriptor.js";
import type { Dialect } from "../../../src/dialects/contract/dialect.js";
import { pods } from "../../../src/kube/objects.js";
import { singleStep } from "../../../src/model/pipeline.js";
import { NO_RETRY } from "../../../src/model/plan.js";
import { invalid, ok } from "../../../src/model/result.js";
import { NEW_RUN } from "../../../src/model/run.js";
import { decodeRun, encodeRun } from "../../../src/model/stored/run.js";
import { statusErrand } from "../../../src/model/stored/status.js";
import { create } from "../../../src/model/write.js";

const group = "toys.test.errand.dev";
const toys = { apiVersion: `${group}/v1`, kind: "Toy", plural: "toys" };
const LABEL = `${group}/toy`;
const schema = z.object({ spec: z.object({ command: z.string() }), status: open().optional() });

const dialectWith = ({ toyImage = "" }): Dialect => ({
  name: "toy",
  watches: [{ resource: toys }, { resource: pods, labelSelector: LABEL }],
  runs: {
    resource: toys,
    read(object) {
      const at = Date.parse(object.metadata.creationTimestamp);
      const stored = statusErrand.decodeOrSkip(object);
      const trigger = { cause: { type: "Manual", message: "A Toy was made" }, at };
      return {
        name: object.metadata.name,
        definition: object.metadata.name,
        trigger,
        createdAt: at,
        state: stored ? decodeRun(stored) : NEW_RUN,
      };
    },
    controls: () => ({ gates: [] }),
    freeze: ({ spec }) => ok({ work: spec, counts: false }),
    plan: () =>
      singleStep({
        kind: "Pod",
        taskContainers: ["toy"],
        indexes: 1,
        parallelism: 1,
        until: "AllSucceed",
        retry: NO_RETRY,
        timeouts: {},
        stopBy: "delete",
        collect: "never",
        strict: true,
      }),
    attemptName: ({ metadata }) => metadata.name,
    attempt: ({ metadata }, _run, { command }) => ({
      workload: create(pods, {
        apiVersion: "v1",
        kind: "Pod",
        metadata: { labels: { [LABEL]: metadata.name } },
        spec: {
          restartPolicy: "Never",
          containers: [{ name: "toy", image: toyImage, command: ["sh", "-c", command] }],
        },
      }),
    }),
    render: (_object, { state }) => ({ verdict: state.phase, errand: statusErrand.encode(encodeRun(state)) }),
  },
});

const unsupported = () => invalid("Unsupported", "Use kubectl for a Toy");

export const toy: DialectDescriptor<{ toyImage: string }> = {
  name: "toy",
  group,
  flags: [{ usage: "--toy-image <image>", description: "what runs a Toy's command" }],
  load: async (settings) => dialectWith(settings),
  crds: async () => [buildCrd(toys, [{ name: "v1", schema }])],
  client: async () => ({
    dialect: dialectWith({}),
    definitions: toys,
    can: { cancel: false, suspend: false, startAfter: false, note: false },
    describe: () => ({ parameters: [], inputs: [], outputs: [] }),
    parametersOf: () => ({}),
    podsOf: (_object, { name }) => `${LABEL}=${name}`,
    start: unsupported,
    cancel: unsupported,
    suspend: unsupported,
  }),
};

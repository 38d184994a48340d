import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { furikoCrds } from "../../src/api/furiko/crds.js";
import { CONFIG, untilJob } from "../support/furiko.js";
import { useOperator } from "../support/index.js";

const root = process.env.ERRAND_SAMPLES;

async function manifestsIn(...folders: string[]) {
  const manifests = [];
  for (const folder of folders.map((name) => join(root, "furiko", name))) {
    for (const file of (await readdir(folder)).sort()) {
      const documents = parseAllDocuments(await readFile(join(folder, file), "utf8"));
      manifests.push(...documents.flatMap((document) => document.toJS() ?? []));
    }
  }
  return manifests;
}

function pathsOf({ properties = {}, items }, path = ""): string[] {
  const fields = Object.entries(properties).flatMap(([name, field]) => pathsOf(field, `${path}.${name}`));
  return [path, ...fields, ...(items ? pathsOf(items, `${path}[]`) : [])];
}

describe.runIf(root)("Furiko's own manifests", () => {
  const { test } = useOperator({ dialects: ["furiko"] });

  test("the CRDs keep every name, column and field", async () => {
    for (const { metadata, spec } of await manifestsIn("crd")) {
      const ours = furikoCrds().find((crd) => crd.metadata.name === metadata.name).spec;
      const [version] = spec.versions;
      expect(ours.names).toEqual(spec.names);
      expect(ours.versions[0].additionalPrinterColumns).toEqual(version.additionalPrinterColumns);
      const theirs = pathsOf(version.schema.openAPIV3Schema);
      expect(pathsOf(ours.versions[0].schema.openAPIV3Schema)).toEqual(expect.arrayContaining(theirs));
    }
  });

  test("every JobConfig is accepted, and every Job runs", async ({ ns }) => {
    const manifests = await manifestsIn("jobconfigs", "config-samples", "jobs");
    for (const config of manifests.filter(({ kind }) => kind === "JobConfig")) {
      await ns.create(config);
      const { status } = await ns.untilObject(CONFIG, config.metadata.name, (found) => "status" in found);
      expect([status.errand.problem, status.errand.warnings]).toEqual([undefined, undefined]);
    }
    const logs = [];
    for (const manifest of manifests.filter(({ kind }) => kind === "Job")) {
      // The local node knows no images. These have no entrypoint, so their args are their command.
      for (const container of manifest.spec.template?.taskTemplate.pod.spec.containers ?? []) {
        Object.assign(container, { command: container.args, args: undefined });
      }
      const { status } = await untilJob(ns, (await ns.create(manifest)).metadata.name, "Succeeded");
      logs.push(await ns.logs(status.tasks[0].name));
    }
    expect(logs).toEqual([
      "Hello world, John Smith!\n",
      "Hello World\n",
      expect.stringContaining("customer '123' using best-effort"),
      "Hello World\n",
      "Hello world, Example User!\n",
    ]);
  });
});

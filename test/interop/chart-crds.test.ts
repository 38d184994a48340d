/** The life of the chart's CRDs, on a cluster that starts with none. */
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { loadCrds } from "../../src/registry.js";
import { helm } from "../support/helm.js";
import { errand, type Json, Objects, repositoryRoot, shell, startLocalCluster, until } from "../support/index.js";
import type { LocalCluster } from "../support/local-cluster.js";
import { quarksJob } from "../support/quarks.js";

const CRD = "CustomResourceDefinition";
const ERRANDS = "errands.errand.dev";
const QUARKS_JOBS = "quarksjobs.quarks.cloudfoundry.org";
const UPGRADE = ["upgrade", "--install", "errand", "chart", "--create-namespace"];
let local: LocalCluster;
let first: Objects;

beforeAll(async () => {
  local = await startLocalCluster({ crds: "" });
  first = new Objects(local.cluster, "first");
});
afterAll(() => local.stop());

function install(at: Objects, values: Json = {}, ...flags: string[]) {
  return helm([...UPGRADE, ...flags], { at, values: { replicas: 0, namespaces: [at.name], ...values } });
}

const ownerOf = async (crd: string): Promise<string> =>
  (await first.get(CRD, crd)).metadata.annotations?.["meta.helm.sh/release-namespace"];

test("an install has the CRDs that errand crds prints, and an upgrade brings them up to date", async () => {
  expect(await install(first)).toMatchObject({ code: 0 });
  const [current] = await loadCrds([]);
  expect((await first.get(CRD, ERRANDS)).spec).toMatchObject(JSON.parse(JSON.stringify(current.spec)));

  await first.patch(CRD, ERRANDS, { spec: { names: { categories: null } } });
  expect(await install(first)).toMatchObject({ code: 0 });
  expect((await first.get(CRD, ERRANDS)).spec.names.categories).toEqual(["errand-all"]);
});

test("a second install leaves them to the first, and says so", async () => {
  const { code, stdout } = await install(new Objects(local.cluster, "second"));
  expect([code, await ownerOf(ERRANDS)]).toEqual([0, "first"]);
  expect(stdout).toMatch(/does not upgrade them: .*errands.errand.dev/);
});

test.each([
  ["every namespace, as by default", []],
  ["one of the same namespaces", ["third", "first"]],
])("an install that would serve %s is refused", async (_name, namespaces) => {
  const { code, stderr } = await install(new Objects(local.cluster, "third"), { namespaces, replicas: 1 });
  expect([code, stderr]).toEqual([1, expect.stringContaining("The Errand in first serves namespaces that this one")]);
});

test("they and their objects survive an uninstall, and another release can adopt them", async () => {
  const { metadata } = await until(() => first.apply(errand("backup", { template: shell("true") })));
  expect(await helm(["uninstall", "errand"], { at: first })).toMatchObject({ code: 0 });
  expect((await first.get(CRD, ERRANDS)).metadata.deletionTimestamp).toBeUndefined();

  const second = new Objects(local.cluster, "second");
  const adopting = await install(second, { crds: { adopt: true } }, "--take-ownership", "--force-conflicts");
  expect([adopting.stderr, await ownerOf(ERRANDS)]).toEqual(["", "second"]);
  expect((await first.get("Errand", "backup")).metadata.uid).toBe(metadata.uid);
});

/** Puts a QuarksJob CRD without Errand's status in the cluster, and gives its metadata. */
async function createOldCrd(): Promise<Json> {
  const [{ metadata, spec, ...type }] = (await loadCrds(["quarks"])).slice(-1);
  const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: open } } };
  const versions = [{ name: "v1alpha1", served: true, storage: true, schema }];
  await first.create({ ...type, metadata, spec: { ...spec, versions } });
  return metadata;
}

test("an old operator's CRD stops the install until it is adopted, and its objects are kept", async () => {
  const metadata = await createOldCrd();
  const stored = await until(() => first.apply(quarksJob("rotate", "done")));

  const refused = await install(first, { dialects: ["quarks"] });
  expect(refused.stderr).toMatch(/quarksjobs\S+ is another operator's.*crds.adopt=true/);
  expect(await first.get("Deployment", "errand")).toBeUndefined();

  const values = { dialects: ["quarks"], crds: { adopt: true } };
  expect(await install(first, values, "--take-ownership", "--force-conflicts")).toMatchObject({ code: 0 });
  const [version] = (await first.get(CRD, metadata.name)).spec.versions;
  expect(version.schema.openAPIV3Schema.properties.status.properties).toHaveProperty("errand");
  expect((await first.get("QuarksJob", "rotate")).spec).toEqual(stored.spec);
});

test.each([
  [3, 3],
  [3, 4],
  [4, 4],
] as const)(
  "a release made by Helm %i adopts CRDs with the flags that the chart tells Helm %i",
  async (maker, major) => {
    await first.delete(CRD, QUARKS_JOBS);
    await until(async () => !(await first.get(CRD, QUARKS_JOBS)));
    await createOldCrd();
    const at = new Objects(local.cluster, `helm-${maker}-${major}`);
    const upgrade = (major: 3 | 4, dialects: string[], ...flags: string[]) =>
      helm([...UPGRADE, ...flags], { at, major, values: { replicas: 0, namespaces: [at.name], dialects } });
    const adviceIn = (text: string): string[] => text.match(/with (--set [^\n]*?)\.(\s|$)/)[1].split(" ");
    const made = await upgrade(maker, []);
    expect(made).toMatchObject({ code: 0 });

    const flags = adviceIn((await upgrade(major, ["quarks"])).stderr);
    if (maker === major) expect(adviceIn(made.stdout)).toEqual(flags);
    expect(readFileSync(`${repositoryRoot}docs/install.md`, "utf8")).toContain(`\`${flags.join(" ")}\``);
    expect(await upgrade(major, ["quarks"], ...flags)).toMatchObject({ code: 0 });
    expect([await ownerOf(ERRANDS), await ownerOf(QUARKS_JOBS)]).toEqual([at.name, at.name]);
    const [version] = (await first.get(CRD, QUARKS_JOBS)).spec.versions;
    expect(version.schema.openAPIV3Schema.properties.status.properties).toHaveProperty("errand");
  },
);

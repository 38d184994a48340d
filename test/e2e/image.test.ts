/** The image that the Dockerfile builds, installed with the chart as the install guide says. */
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { FOREIGN_DIALECTS } from "../../src/registry.js";
import { errand, errandImage, type Namespace, repositoryRoot } from "../support/index.js";
import { Release } from "../support/release.js";

const read = (file: string): string => readFileSync(repositoryRoot + file, "utf8");

const release = new Release("cluster-wide", { dialects: FOREIGN_DIALECTS, admissionPolicy: { enabled: true } });
let ns: Namespace;

beforeAll(async () => {
  ns = await release.namespace();
  await release.install({}, "--wait");
});
afterAll(() => release.remove());

test.concurrent("the README's example makes its Secret", async () => {
  const [, manifest, commands] = read("README.md").match(/```yaml\n(.*?)```\s*```sh\n(.*?)```/s);
  await ns.apply(manifest);
  const [, request] = commands.match(/^errand (run .*)$/m);
  expect(await ns.cli(...request.split(" "))).toMatchObject({ code: 0 });
  expect(await ns.data("Secret", "app-password")).toEqual({ PASSWORD: expect.stringMatching(/^[\w+/]{32}$/) });
});

test.concurrent("the image has the licence, and the notices of the program and the dashboard", async () => {
  // The container stays, since the end of a long log can be lost with its exit.
  const hold = await ns.hold();
  const command = ["sh", "-c", `cat /opt/errand/LICENSE /opt/errand/THIRD-PARTY-NOTICES.txt; ${hold.script}`];
  const template = { spec: { containers: [{ name: "task", image: errandImage, command }] } };
  await ns.apply(errand("legal", { triggers: { once: {} }, template }));
  await ns.until(() => hold.waiting === 1);
  await ns.until(
    async () => ns.logsOf((await ns.runsOf("legal"))[0]),
    (text) => {
      for (const file of ["LICENSE", "node_modules/commander/LICENSE", "node_modules/preact/LICENSE"])
        expect(text).toContain(read(file).trim());
    },
  );
  hold.open();
});

test("the admission policy compiles against the CRDs without a warning", async () => {
  const policies = await ns.list("ValidatingAdmissionPolicy");
  const own = policies.filter(({ metadata }) => metadata.name.includes(release.systemNamespace));
  expect(own).not.toEqual([]);
  for (const { metadata } of own) {
    const { status } = await ns.untilObject(
      "ValidatingAdmissionPolicy",
      metadata.name,
      ({ status }) => status.observedGeneration === metadata.generation,
    );
    expect(status.typeChecking?.expressionWarnings ?? []).toEqual([]);
  }
});

import { describe, expect } from "vitest";
import { errand, type Namespace, shell, useOperator } from "../support/index.js";
import { injectContainer } from "../support/injector.js";

const { test } = useOperator();

/** A pod that is given a deadline moves into this scope. */
async function forbidDeadlines({ ns, skip }) {
  const { minor } = await ns.cluster.request("GET", "/version");
  skip(Number.parseInt(minor, 10) < 33, "before 1.33 a quota does not judge a pod's update, so nothing is refused");
  const hard = { pods: "0" };
  const spec = { hard, scopes: ["Terminating"] };
  await ns.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "no-deadlines" }, spec });
  await ns.patch("ResourceQuota", "no-deadlines/status", { status: { hard, used: hard } });
}

async function expectSaid(ns: Namespace, run: string, cause: RegExp) {
  const said = { type: "Warning", reason: "StopRefused", message: expect.stringMatching(cause) };
  await ns.until(
    () => ns.eventsOf(run),
    (events) => expect(events).toContainEqual(expect.objectContaining(said)),
  );
}

describe.concurrent("under a quota that refuses a deadline, a pod is deleted", () => {
  test.for([
    ["on cancel", {}, (ns, run) => ns.cancel(run), { phase: "Canceled" }],
    ["on Replace", { concurrency: { policy: "Replace" } }, (ns) => ns.start("task"), { phase: "Canceled" }],
    ["on a timeout", { timeouts: { attempt: "2s" } }, () => {}, { phase: "Failed", reason: "AttemptTimeout" }],
  ])("%s", async ([, spec, interrupt, want], { ns, skip }) => {
    await forbidDeadlines({ ns, skip });
    const hold = await ns.hold();
    await ns.apply(errand("task", { template: shell(`trap 'exit 0' TERM\n${hold.script}`), ...spec }));
    const run = await ns.start("task");
    await ns.untilObject("ErrandRun", run, ({ status }) => status.attempts[0].startTime !== undefined);
    await interrupt(ns, run);

    const { status } = await ns.untilFinished(run);
    expect(status).toMatchObject({ ...want, attempts: [{ result: "Stopped" }] });
    await ns.untilGone("Pod", status.attempts[0].name);
    await expectSaid(ns, run, /Deleting Pod.*exceeded quota: no-deadlines/);
  });

  test("when an injected sidecar lingers, and its run keeps its success and its output", async ({
    ns,
    skip,
    onTestFinished,
  }) => {
    await forbidDeadlines({ ns, skip });
    onTestFinished(await injectContainer(ns, shell("sleep 86400 & wait", { name: "proxy" }).spec.containers[0]));
    const template = shell('printf done > "$ERRAND_OUTPUT/out/key"');
    await ns.apply(errand("task", { template, outputs: [{ secret: "out" }] }));
    const { metadata, status } = await ns.run("task");
    expect(status.phase).toBe("Succeeded");
    expect(await ns.data("Secret", "out")).toEqual({ key: "done" });
    await expectSaid(ns, metadata.name, /exceeded quota: no-deadlines/);
  });
});

test.concurrent("a Job that a policy keeps from being deleted is given a deadline", async ({ ns, onTestFinished }) => {
  const hold = await ns.hold();
  await ns.apply(errand("task", { jobTemplate: { spec: { template: shell(hold.script) } } }));
  const run = await ns.start("task");
  const [{ name: job }] = (await ns.untilPhase(run, "Running")).status.attempts;

  const common = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: ns.name } };
  const resourceRules = [{ apiGroups: ["batch"], apiVersions: ["v1"], operations: ["DELETE"], resources: ["jobs"] }];
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": ns.name } };
  const validations = [{ expression: "has(oldObject.spec.activeDeadlineSeconds)", message: "Jobs are kept" }];
  await ns.apply(
    {
      ...common,
      kind: "ValidatingAdmissionPolicy",
      spec: { matchConstraints: { resourceRules, namespaceSelector }, validations },
    },
    { ...common, kind: "ValidatingAdmissionPolicyBinding", spec: { policyName: ns.name, validationActions: ["Deny"] } },
  );
  onTestFinished(async () => {
    for (const kind of ["ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy"])
      await ns.delete(kind, ns.name);
  });
  await ns.until(async () =>
    /Jobs are kept/.test((await ns.kubectl("delete", "job.batch", job, "--dry-run=server")).stderr),
  );

  await ns.cancel(run);
  expect((await ns.untilFinished(run)).status.phase).toBe("Canceled");
  await ns.until(() => hold.waiting === 0);
  await expectSaid(ns, run, /deadline on Job.*Jobs are kept/);
});

import { expect, test } from "vitest";
import { debugPod, failedAttempt, failedContainer, startupOf, workspacePod } from "./debug-pods.js";

/** Each attempt as `step/index/number/phase`. */
const runWith = (...attempts: string[]) => ({
  name: "job",
  phase: "Failed",
  attempts: attempts.map((name) => {
    const [step, index, number, phase] = name.split("/");
    return { name, step, index: Number(index), number: Number(number), phase };
  }),
});

test.each([
  ["the last try", ["a/0/1/Failed", "a/0/2/Failed"], {}, "a/0/2/Failed"],
  ["the cause, not its handler", ["a/0/1/Failed", "undo/0/1/Failed"], {}, "a/0/1/Failed"],
  ["no failure that a retry mended", ["a/0/1/Failed", "a/0/2/Succeeded", "b/0/1/Failed"], {}, "b/0/1/Failed"],
  ["the index that failed, not one stopped for it", ["a/0/1/Stopped", "a/1/1/Failed"], {}, "a/1/1/Failed"],
  ["one that timed out", ["a/0/1/Succeeded", "b/0/1/Stopped"], {}, "b/0/1/Stopped"],
  ["the failure before a retry under way", ["a/0/1/Failed", "a/0/2/Running"], {}, "a/0/1/Failed"],
  ["an earlier try, if asked", ["a/0/1/Failed", "a/0/2/Failed"], { attempt: 1 }, "a/0/1/Failed"],
  ["a success, if asked", ["a/0/1/Succeeded", "b/0/1/Failed"], { step: "a" }, "a/0/1/Succeeded"],
])("debug takes %s", (_name, attempts, choice, want) => {
  expect(failedAttempt(runWith(...attempts), choice).name).toBe(want);
});

test.each([
  [{}, "no pod of it has failed"],
  [{ step: "typo" }, "no such attempt"],
])("with %j, a run that has only succeeded is refused", (choice, message) => {
  expect(() => failedAttempt(runWith("a/0/1/Succeeded"), choice)).toThrow(message);
});

const run = {
  apiVersion: "errand.dev/v1",
  kind: "ErrandRun",
  metadata: { namespace: "shop", name: "job", uid: "u1" },
  spec: { errand: "job", sealedParameters: { TOKEN: "sealed" } },
};
const ended = (name: string, exitCode: number) => ({ name, state: { terminated: { exitCode } } });
const task = {
  name: "task",
  image: "tool:1",
  command: ["migrate"],
  args: ["--all"],
  env: [
    { name: "TABLE", value: "users" },
    { name: "TOKEN", valueFrom: { secretKeyRef: { name: "job-parameters" } } },
  ],
  ports: [{ containerPort: 80, hostPort: 80 }],
  livenessProbe: {},
  lifecycle: { preStop: {} },
  resources: { limits: { memory: "1Gi", "nvidia.com/gpu": "1" } },
  volumeMounts: [{ name: "config", mountPath: "/config" }],
};
const pod = {
  metadata: {
    name: "job-0",
    labels: { app: "db", "errand.dev/errand": "job", "errand.dev/run": "job", "batch.kubernetes.io/job-name": "job-0" },
    annotations: { "errand.dev/gates": "lock" },
    finalizers: ["errand.dev/until-recorded"],
  },
  spec: {
    nodeName: "node-1",
    serviceAccountName: "migrator",
    securityContext: { runAsNonRoot: true },
    initContainers: [{ name: "proxy", restartPolicy: "Always" }, { name: "fetch" }],
    containers: [task, { name: "errand-collector" }],
    volumes: [{ name: "config" }, { name: "errand-task-ended" }],
  },
  status: { initContainerStatuses: [ended("proxy", 143)], containerStatuses: [ended("errand-collector", 1)] },
};
const options = { suffix: "abc", seconds: 60 };
const command = ["sh", "-c", "trap exit TERM; sleep 60 & wait"];

test("the container is one of the user's that failed, and never a sidecar", () => {
  expect(failedContainer(pod).name).toBe("task");
  expect(failedContainer({ ...pod, status: { initContainerStatuses: [ended("fetch", 1)] } }).name).toBe("fetch");
  expect(() => failedContainer(pod, "errand-collector")).toThrow("It has task, proxy and fetch");
});

test("the copy only sleeps, and has no secret parameter, lock or mark that the operator knows", () => {
  const { name, image, resources, volumeMounts } = task;
  expect(debugPod(run, pod, task, options)).toEqual({
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      namespace: "shop",
      name: "job-debug-abc",
      labels: { app: "db", "errand.dev/errand": "job", "errand.dev/debug": "u1" },
      ownerReferences: [{ apiVersion: "errand.dev/v1", kind: "ErrandRun", name: "job", uid: "u1" }],
    },
    spec: {
      serviceAccountName: "migrator",
      securityContext: { runAsNonRoot: true },
      containers: [{ name, image, command, env: [task.env[0]], resources, volumeMounts }],
      volumes: [{ name: "config" }],
      restartPolicy: "Never",
      activeDeadlineSeconds: 60,
      terminationGracePeriodSeconds: 1,
      readinessGates: [{ conditionType: "errand.dev/debug" }],
    },
  });
});

test("another image gets a user where root is not allowed", () => {
  const { containers } = debugPod(run, pod, task, { ...options, image: "busybox" }).spec;
  expect(containers).toMatchObject([{ image: "busybox", securityContext: { runAsUser: 65532 } }]);
});

test("the pod of a copy has nothing but the workspace, which it cannot change", () => {
  const { spec } = workspacePod(run, "claim", { size: "1Gi" }, pod, options);
  expect(spec.automountServiceAccountToken).toBe(false);
  expect(spec.volumes).toEqual([{ name: "errand-workspace", persistentVolumeClaim: { claimName: "claim" } }]);
  expect(spec.containers).toEqual([
    {
      name: "task",
      image: "tool:1",
      command,
      env: [{ name: "ERRAND_WORKSPACE", value: "/errand/workspace" }],
      resources: { requests: {}, limits: { memory: "1Gi" } },
      volumeMounts: [{ name: "errand-workspace", mountPath: "/errand/workspace", readOnly: true }],
    },
  ]);
});

test.each([
  [{ waiting: { reason: "ContainerCreating" } }, { kind: "waiting" }],
  [
    { waiting: { reason: "ErrImagePull", message: "no" } },
    { kind: "failed", why: "no. Give another image with --image" },
  ],
  [{ waiting: { reason: "CreateContainerConfigError", message: "no Secret" } }, { kind: "failed", why: "no Secret" }],
  [{ terminated: { message: "no sh" } }, { kind: "failed", why: expect.stringMatching(/^no sh.*--image/) }],
  [{ running: {} }, { kind: "running" }],
])("a container that is %j", (state, want) => {
  expect(startupOf({ status: { containerStatuses: [{ state }] } })).toEqual(want);
});

test("debug takes a child that failed, and no restart", () => {
  const [restart, call] = runWith("a/0/1/Failed", "b/0/1/Failed").attempts;
  const attempts = [
    { ...restart, restarts: "Deployment api" },
    { ...call, run: "child" },
  ];
  expect(failedAttempt({ attempts }, {}).run).toBe("child");
});

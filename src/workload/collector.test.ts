import { expect, test } from "vitest";
import { COLLECTOR_CONTAINER } from "../model/collector.js";
import { withCollector } from "./collector.js";

const settings = { image: "errand:1", pullPolicy: "Never", publicKey: "key" };
const volume = { name: "out", containers: ["init", "main"], mountPath: "/out", variable: "OUT" };
const options = { volumes: [volume], paths: ["$(A).env"], folders: ["db"] };
const plain = { containers: [{ name: "main" }] };
const collectorOf = (spec, given = options) => withCollector(spec, settings, given).initContainers.at(-1);

test("shares a volume with the named containers and starts last", () => {
  const own = { name: "FILE", value: "$(OUT)/a" };
  const spec = withCollector(
    { initContainers: [{ name: "init" }], containers: [{ name: "main", env: [own] }, { name: "other" }] },
    settings,
    options,
  );
  const mounts = [{ name: "out", mountPath: "/out" }];
  expect(spec.containers).toEqual([
    { name: "main", env: [{ name: "OUT", value: "/out" }, own], volumeMounts: mounts },
    { name: "other" },
  ]);
  expect(spec.volumes).toEqual([{ name: "out", emptyDir: { medium: "Memory", sizeLimit: "16Mi" } }]);
  expect(spec.initContainers).toMatchObject([
    { name: "init", volumeMounts: mounts },
    {
      name: COLLECTOR_CONTAINER,
      imagePullPolicy: "Never",
      restartPolicy: "Always",
      args: ["--root", "/errand/output", "--folder=db", "--path=$$(A).env"],
    },
  ]);
});

test("gives each of several volumes its folder", () => {
  const volumes = ["a", "b"].map((name) => ({ name, containers: [name], mountPath: "/mnt", collectedAs: name }));
  expect(collectorOf({ containers: [{ name: "a" }, { name: "b" }] }, { volumes, paths: ["a/x"] }).volumeMounts).toEqual(
    [
      { name: "a", mountPath: "/errand/output/a" },
      { name: "b", mountPath: "/errand/output/b" },
    ],
  );
});

test("adds only the volumes when there is nothing to collect", () => {
  const spec = withCollector(plain, settings, { volumes: [volume], paths: [] });
  expect([spec.initContainers, spec.volumes.length]).toEqual([undefined, 1]);
});

test.each([
  [undefined, undefined],
  [0, 10],
  [60, 60],
])("a grace period of %s becomes %s", (given, want) => {
  const spec = withCollector({ ...plain, terminationGracePeriodSeconds: given }, settings, options);
  expect(spec.terminationGracePeriodSeconds).toBe(want);
});

const root = { runAsUser: 0, runAsNonRoot: false, capabilities: { drop: ["ALL"], add: ["DAC_OVERRIDE"] } };
const nonRoot = { runAsNonRoot: true, capabilities: { drop: ["ALL"] } };

test.each([
  ["the pod's user", { runAsUser: 7, runAsGroup: 8 }, {}, {}, { ...nonRoot, runAsUser: 7, runAsGroup: 8 }],
  ["the main container's user", { runAsUser: 7 }, { runAsUser: 9 }, {}, { ...nonRoot, runAsUser: 9 }],
  ["no user where the image picks one that is not root", { runAsNonRoot: true }, {}, {}, nonRoot],
  ["root where the image may pick any user", {}, {}, {}, root],
  ["root where one writer is root", { runAsUser: 7 }, {}, { runAsUser: 0 }, root],
])("runs as %s", (_name, pod, main, init, want) => {
  const spec = {
    securityContext: pod,
    initContainers: [{ name: "init", securityContext: init }],
    containers: [{ name: "main", securityContext: main }],
  };
  expect(collectorOf(spec).securityContext).toEqual({
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    seccompProfile: { type: "RuntimeDefault" },
    ...want,
  });
});

const placed = (placement) => withCollector(plain, settings, { ...options, placement });
const namesOf = (containers = []) => containers.map(({ name }) => name);

test.each([
  ["withLauncher", [], "--launcher=/errand/launcher", { name: "errand-launcher", mountPath: "/errand/launcher" }],
  ["withTask", [], "--task-ended=/errand/task-ended/at", { name: "out", subPath: "db", mountPath: "/out/db" }],
  ["afterInit", ["errand-prepare"], "--task-ended=/errand/task-ended/at", { name: "out", mountPath: "/out" }],
])("%s is an ordinary container, after the task's", (placement, inits, lastArgument, lastMount) => {
  const { initContainers, containers } = placed(placement);
  expect([namesOf(initContainers), namesOf(containers)]).toEqual([inits, ["main", COLLECTOR_CONTAINER]]);
  expect([containers[1].args.at(-1), containers[0].volumeMounts.at(-1)]).toEqual([lastArgument, lastMount]);
});

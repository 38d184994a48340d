import { expect, test } from "vitest";
import { shellScript } from "../../../../test/support/native.js";
import { scriptTemplate, scriptVolumesProblem } from "./script.js";

test("a script has the usual variables and mounts, but for those that it sets itself", () => {
  const own = {
    env: [
      { name: "HOME", value: "/home" },
      { name: "A", value: "1" },
    ],
    serviceAccountName: "backup",
  };
  const { spec } = scriptTemplate({ runtime: "shell", source: "true", ...own });
  expect(spec.serviceAccountName).toBe("backup");
  expect(spec.containers[0].env).toEqual([{ name: "TMPDIR", value: "/tmp" }, ...own.env]);
  expect(spec.containers[0].volumeMounts).toEqual([{ name: "script-tmp", mountPath: "/tmp" }]);

  const volumeMounts = [{ name: "big", mountPath: "/tmp/" }];
  const [mounting] = scriptTemplate({ runtime: "shell", source: "true", pod: { volumeMounts } }).spec.containers;
  expect(mounting.volumeMounts).toEqual(volumeMounts);
});

test("a script's container has the resources that it asks for", () => {
  const resources = { limits: { memory: "1Gi" } };
  expect(scriptTemplate(shellScript({ resources })).spec.containers[0].resources).toEqual(resources);
});

test.each([
  [{}, undefined],
  [{ labels: { team: "a" } }, { labels: { team: "a" } }],
  [{ annotations: { note: "b" } }, { annotations: { note: "b" } }],
])("the metadata of a script's pod with %j", (pod, want) => {
  expect(scriptTemplate(shellScript({ pod })).metadata).toEqual(want);
});

test.each([
  [{}, true],
  [{ strict: false }, false],
])("whether a shell script with %j runs under pipefail", (script, want) => {
  const [{ command }] = scriptTemplate(shellScript(script)).spec.containers;
  expect(command.join(" ").includes("-e -o pipefail")).toBe(want);
});

test.each([
  [{ source: "echo 1" }, ["echo 1"], []],
  [{ url: "https://example.com/a.sh", sha256: "0a1b" }, ["https://example.com/a.sh", "0a1b"], []],
  [{ configMap: { name: "scripts", key: "a" } }, ["/errand-script/errand-script.sh"], ["scripts"]],
])("a script is taken from %j", (source, args, configMaps) => {
  const { containers, volumes } = scriptTemplate({ runtime: "shell", ...source }).spec;
  expect([containers[0].args, volumes.flatMap(({ configMap }) => configMap?.name ?? [])]).toEqual([args, configMaps]);
});

const named = (...names) => names.map((name) => ({ name, emptyDir: {} }));
const volumeMounts = [{ name: "b", mountPath: "/b" }];

test.each([
  ["mounts one of its volumes", { volumes: named("a", "b"), volumeMounts }, undefined],
  ["mounts another", { volumes: named("a"), volumeMounts }, "spec.script.pod.volumeMounts[0].name"],
  ["has two of one name", { volumes: named("a", "a") }, "spec.script.pod.volumes[1].name"],
  ["takes the name of a usual one", { volumes: named("script-tmp") }, "spec.script.pod.volumes[0].name"],
  ["takes the name of the collector's", { volumes: named("errand-output") }, "spec.script.pod.volumes[0].name"],
  ["has a malformed one", { volumes: [null] }, "spec.script.pod.volumes[0]"],
])("the field at fault in the volumes of a script that %s", (_name, pod, field) => {
  expect(scriptVolumesProblem(shellScript({ pod }), "spec.script")?.field).toBe(field);
});

import { expect, test } from "vitest";
import { scriptTemplate } from "./script.js";

test("a script has the usual variables and mounts, but for those that it sets itself", () => {
  const own = { env: [{ name: "HOME", value: "/home" }], serviceAccountName: "backup" };
  const { spec } = scriptTemplate({ runtime: "shell", source: "true", ...own });
  expect(spec.serviceAccountName).toBe("backup");
  expect(spec.containers[0].env).toEqual([{ name: "TMPDIR", value: "/tmp" }, ...own.env]);
  expect(spec.containers[0].volumeMounts).toEqual([{ name: "script-tmp", mountPath: "/tmp" }]);

  const volumeMounts = [{ name: "big", mountPath: "/tmp/" }];
  const [mounting] = scriptTemplate({ runtime: "shell", source: "true", pod: { volumeMounts } }).spec.containers;
  expect(mounting.volumeMounts).toEqual(volumeMounts);
});

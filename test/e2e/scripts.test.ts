import { createHash } from "node:crypto";
import { beforeAll, describe, expect } from "vitest";
import { STOCK_IMAGES } from "../../src/dialects/shared/pod/script.js";
import { condaTool, configMap, errand, loadImage, useOperator } from "../support/index.js";

const { test, operator } = useOperator();

beforeAll(async () => {
  const [python, deno] = await Promise.all([condaTool("python=3.13"), condaTool("deno")]);
  await loadImage(STOCK_IMAGES.python, { programs: [`${python}/bin/python3`], folders: [`${python}/lib/python3.13`] });
  await loadImage(STOCK_IMAGES.deno, { programs: [`${deno}/bin/deno`] });
}, 180_000);

const parameters = [{ name: "WHO", default: "$(ERRAND_NAME)" }];

describe.concurrent.for([
  ["shell", 'echo "hello $WHO"'],
  ["python", 'import os; print("hello", os.environ["WHO"])'],
  ["deno", 'const who: string = Deno.env.get("WHO")!; console.log("hello", who)'],
])("a %s script", ([runtime, source]) => {
  test("runs from its source, a ConfigMap or a URL, under the restricted level", async () => {
    const ns = await operator.namespace({ "pod-security.kubernetes.io/enforce": "restricted" });
    const url = await ns.serve((_request, response) => response.end(source));
    const sha256 = createHash("sha256").update(source).digest("hex");
    const sources = {
      inline: { source },
      stored: { configMap: { name: "code", key: "main" } },
      fetched: { url, sha256 },
    };
    await ns.apply(configMap("code", { main: source }));
    const logs = Object.entries(sources).map(async ([name, from]) => {
      await ns.apply(errand(name, { parameters, script: { runtime, ...from } }));
      return ns.logsOf(await ns.run(name));
    });
    expect(await Promise.all(logs)).toEqual(Array(3).fill("hello $(ERRAND_NAME)\n"));
    await ns.clear();
  });

  test("fails on a failed download or a wrong checksum, and says which", async ({ ns }) => {
    const url = await ns.serve(({ url }, response) => response.writeHead(url === "/there" ? 200 : 404).end(source));
    await ns.apply(
      errand("absent", { script: { runtime, url: `${url}/absent` } }),
      errand("altered", { script: { runtime, url: `${url}/there`, sha256: "0".repeat(64) } }),
    );
    const [absent, altered] = await Promise.all([ns.run("absent"), ns.run("altered")]);
    expect(absent.status).toMatchObject({ phase: "Failed", message: expect.stringContaining("404") });
    expect(altered.status).toMatchObject({ phase: "Failed", message: expect.stringContaining("sha256") });
    expect(await ns.logsOf(altered)).not.toContain("hello");
  });
});

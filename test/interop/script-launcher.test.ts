/** The command of a script container, run by the real interpreters with a temporary folder for its mounts. */
import { createHash, randomUUID } from "node:crypto";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { afterAll, describe, expect, test } from "vitest";
import { scriptTemplate } from "../../src/dialects/errand/run/script.js";
import { STOCK_IMAGES, scriptContainer } from "../../src/dialects/shared/pod/script.js";
import { serve } from "../support/hold.js";
import { condaTool, Objects, sharedCluster, startProcess, until } from "../support/index.js";

const tools = await Promise.all(["deno", "python=3.13", "wget"].map(condaTool));
const PATH = [...tools.map((prefix) => `${prefix}/bin`), process.env.PATH].join(":");
const base = await mkdtemp(`${tmpdir()}/errand-script-`);

const TRICKY = "$(HOME) $$ $$(HOME) `x` %s é😀";
const printing = {
  shell: (text) => `printf '%s\\n' '${text}'; exit 7`,
  python: (text) => `print("${text}"); raise SystemExit(7)`,
  deno: (text) => `const text: string = "${text}"; console.log(text); Deno.exit(7);`,
};
const ran = { code: 7, stdout: `${TRICKY}\n`, message: "" };

const server = await serve(({ url }, response) => {
  const [, route, runtime] = url.split("/");
  const body = printing[runtime](TRICKY);
  if (route === "moved" && url.endsWith("/?a=$(HOME)&b=$$;c"))
    response.writeHead(302, { location: `/ok/${runtime}` }).end();
  else if (route === "cut") response.writeHead(200, { "content-length": 9999 }).write(body, () => response.destroy());
  else if (route === "reset") response.destroy();
  else response.writeHead(route === "ok" ? 200 : 404).end(body);
});

afterAll(async () => {
  server.close();
  await rm(base, { recursive: true });
});

async function run(script, variables = {}, files = {}) {
  const { container } = scriptContainer(script);
  const root = await mkdtemp(`${base}/pod-`);
  const log = `${root}/termination-log`;
  for (const { mountPath } of container.volumeMounts) await mkdir(root + mountPath);
  for (const [path, text] of Object.entries({ "/termination-log": "", ...files })) await writeFile(root + path, text);
  const mapped = (text) =>
    text.replace(/^\/(tmp|errand-script)/, `${root}$&`).replace(container.terminationMessagePath, log);
  const env = { ...Object.fromEntries(container.env.map(({ name, value }) => [name, mapped(value)])), ...variables };
  const expanded = (text) => text.replace(/\$\$|\$\((\w+)\)/g, (all, name) => (name ? (env[name] ?? all) : "$"));
  const [program, ...args] = [...container.command, ...container.args].map(expanded).map(mapped);
  const options = {
    cwd: mapped(container.workingDir),
    env: { ...env, PATH, no_proxy: "127.0.0.1", NO_PROXY: "127.0.0.1" },
  };
  return { ...(await startProcess(program, args, options).exited), message: await readFile(log, "utf8") };
}

describe.concurrent.each(["shell", "python", "deno"])("%s", (runtime) => {
  const text = printing[runtime](TRICKY);
  const sha256 = createHash("sha256").update(text).digest("hex");
  const download = (route, more) => run({ runtime, source: { kind: "url", url: `${server.url}/${route}`, ...more } });

  test("runs inline text as typed, also past the size of one argument", async () => {
    const padding = `${runtime === "deno" ? "//" : "#"} ${"😀$".repeat(40_000)}\n`;
    expect(await run({ runtime, source: { kind: "inline", text: padding + text } })).toMatchObject(ran);
  });

  test("runs a ConfigMap's key", async () => {
    const script = { runtime, source: { kind: "configMap", name: "scripts", key: "main" } };
    const { container, volumes } = scriptContainer(script);
    const { name, configMap } = volumes.find((volume) => volume.configMap);
    expect(configMap).toMatchObject({ name: "scripts", items: [{ key: "main" }] });
    const path = `${container.volumeMounts.find((mount) => mount.name === name).mountPath}/${configMap.items[0].path}`;
    expect(await run(script, {}, { [path]: text })).toMatchObject(ran);
  });

  test("sends the URL as typed, follows a redirect and checks the sum", async () => {
    expect(await download(`moved/${runtime}/?a=$(HOME)&b=$$;c`, { sha256: sha256.toUpperCase() })).toMatchObject(ran);
  });

  test("takes a URL or a path from a variable", async () => {
    const url = { kind: "url", url: { env: "SCRIPT" } };
    expect(await run({ runtime, source: url }, { SCRIPT: `${server.url}/ok/${runtime}` })).toMatchObject(ran);
    const path = { kind: "path", path: { env: "SCRIPT" } };
    expect(await run({ runtime, source: path }, { SCRIPT: "a b.ts" }, { "/tmp/a b.ts": text })).toMatchObject(ran);
  });

  test.each([
    ["missing", {}, /^Cannot download the script: .*404/],
    ["reset", {}, /^Cannot download the script: \S/],
    ["cut", {}, /^Cannot download the script: \S/],
    ["ok", { sha256: "0".repeat(64) }, new RegExp(`has sha256 ${sha256}, not 0{64}`)],
  ])("runs nothing and says why: %s %j", async (route, more, message) => {
    const failed = { code: 1, stdout: "", message: expect.stringMatching(message) };
    expect(await download(`${route}/${runtime}`, more)).toMatchObject(failed);
  });
});

test("Deno gets only the permissions it is given", async () => {
  const source = { kind: "inline", text: 'console.log(Deno.env.get("A")); Deno.env.get("B");' };
  const { code, stdout, stderr } = await run(
    { runtime: "deno", source, interpreterArgs: ["--allow-env=A"] },
    { A: "a" },
  );
  expect([code, stdout]).toEqual([1, "a\n"]);
  expect(stderr).toContain('Requires env access to "B"');
});

test("a shell script over HTTPS gets the image that checks certificates", () => {
  const imageOf = (fields) => scriptTemplate({ runtime: "shell", ...fields }).spec.containers[0].image;
  expect(imageOf({ source: "true" })).toBe(STOCK_IMAGES.shell);
  expect(imageOf({ url: "https://example.com/a" })).toBe(STOCK_IMAGES.shellOverTls);
  expect(imageOf({ url: "https://example.com/a", image: "mine" })).toBe("mine");
});

test("a restricted namespace admits a script's pod, with the author's settings", async () => {
  const cluster = await sharedCluster();
  const ns = new Objects(cluster, `script-${randomUUID()}`);
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await ns.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: ns.name, labels } });
  await ns.create({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "runner" } });
  const own = { env: [{ name: "HOME", value: "/" }], envFrom: [{ secretRef: { name: "db" } }] };
  const resources = { limits: { memory: "64Mi" } };
  const script = { runtime: "python", configMap: { name: "a", key: "b" }, serviceAccountName: "runner", resources };
  const pod = { metadata: { name: "script" }, ...scriptTemplate({ ...script, ...own }) };
  const path = `/api/v1/namespaces/${ns.name}/pods?dryRun=All&fieldValidation=Strict`;
  const { spec } = await until(() => cluster.request("POST", path, pod));
  expect(spec).toMatchObject({ serviceAccountName: "runner", containers: [{ envFrom: own.envFrom, resources }] });
  expect(spec.containers[0].env.filter(({ name }) => name === "HOME")).toEqual(own.env);
  await ns.delete("Namespace", ns.name);
});

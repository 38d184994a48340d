/** The command of a script container, run by the real interpreters with a temporary folder for its mounts. */
import { createHash, randomUUID } from "node:crypto";
import { mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { afterAll, describe, expect, test } from "vitest";
import { scriptTemplate } from "../../src/errand/run/pod/script.js";
import { STOCK_IMAGES, scriptContainer } from "../../src/workload/script.js";
import { serve } from "../support/hold.js";
import { condaTool, Objects, sharedCluster, startProcess, until } from "../support/index.js";
import { outputOf } from "../support/process.js";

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

async function start(script, variables = {}, files = {}) {
  const { container } = scriptContainer({ launcher: { strict: true }, ...script });
  const root = await mkdtemp(`${base}/pod-`);
  const log = `${root}/termination-log`;
  for (const { mountPath } of container.volumeMounts) await mkdir(root + mountPath);
  for (const [path, text] of Object.entries({ "/termination-log": "", ...files })) await writeFile(root + path, text);
  const mapped = (text) =>
    text.replace(/^\/(tmp|errand-script)/, `${root}$&`).replaceAll(container.terminationMessagePath, log);
  const env = { ...Object.fromEntries(container.env.map(({ name, value }) => [name, mapped(value)])), ...variables };
  const expanded = (text) => text.replace(/\$\$|\$\((\w+)\)/g, (all, name) => (name ? (env[name] ?? all) : "$"));
  const [program, ...args] = [...container.command, ...container.args].map(expanded).map(mapped);
  const options = {
    cwd: mapped(container.workingDir),
    detached: true,
    env: { PATH, ...env, no_proxy: "127.0.0.1", NO_PROXY: "127.0.0.1" },
  };
  const running = startProcess(program, args, options);
  // The streams close only when every process that inherited them has ended.
  const ended = running.exited.then(async (exit) => ({ ...exit, message: await readFile(log, "utf8") }));
  const stopAt = async (text, signal = "SIGTERM") => {
    await until(() => running.output().includes(text));
    running.child.kill(signal);
    return ended;
  };
  return { ended, stopAt };
}

async function run(...args) {
  return (await start(...args)).ended;
}

const inline = (runtime, text, more) => ({ runtime, source: { kind: "inline", text }, ...more });

/** A PATH with these shells, under these names, and a few tools. */
async function pathWith(shells) {
  const folder = await mkdtemp(`${base}/bin-`);
  const tools = "cat gzip head sleep tee timeout yes".split(" ").map((name) => [name, name]);
  for (const [name, program] of [...Object.entries(shells), ...tools])
    await symlink((await outputOf("sh", ["-c", 'command -v "$0"', program])).trim(), `${folder}/${name}`);
  return { PATH: folder };
}

describe.concurrent.each(["shell", "python", "deno"])("%s", (runtime) => {
  const text = printing[runtime](TRICKY);
  const sha256 = createHash("sha256").update(text).digest("hex");
  const download = (route, more) => run({ runtime, source: { kind: "url", url: `${server.url}/${route}`, ...more } });

  test("runs inline text as typed, also past the size of one argument", async () => {
    const padding = `${runtime === "deno" ? "//" : "#"} ${"😀$".repeat(40_000)}\n`;
    expect(await run({ runtime, source: { kind: "inline", text: padding + text } })).toMatchObject(ran);
  });

  test("runs with no launcher too", async () => {
    expect(await run(inline(runtime, text, { launcher: undefined }))).toMatchObject(ran);
  });

  test("a task that exits 0 on SIGTERM has failed", async () => {
    const polite = {
      shell: "trap 'echo bye; exit 0' TERM; sleep 900 & echo up; wait",
      python: `import signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(print("bye")))
print("up")
time.sleep(900)`,
      deno: `Deno.addSignalListener("SIGTERM", () => { console.log("bye"); Deno.exit(0); });
console.log("up");
setTimeout(() => {}, 9e5);`,
    };
    const { stopAt } = await start(inline(runtime, polite[runtime]));
    expect(await stopAt("up")).toMatchObject({ code: 143, stdout: "up\nbye\n" });
  });

  test("a stop ends a download", async () => {
    let requests = 0;
    const silent = await serve(() => requests++);
    const { stopAt } = await start({ runtime, source: { kind: "url", url: silent.url } });
    await until(() => requests > 0);
    expect(await stopAt("")).toMatchObject({ code: 143, stdout: "" });
    silent.close();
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

describe.concurrent.each([
  ["dash, with bash beside it", { sh: "dash", bash: "bash" }],
  ["bash", { sh: "bash" }],
])("where sh is %s", async (_name, shells) => {
  const path = await pathWith(shells);
  const shell = (text, more) => start(inline("shell", text, more), path);

  test.each([
    ["a failure before a pipe", "sh -c 'exit 3' | gzip >dump.gz", { code: 3 }],
    ["a failure before the last line", "false\necho done", { code: 1, stdout: "" }],
    ["a misspelt command", "\n\nopensll rand | cat", { code: 127, stderr: expect.stringMatching(/\b3: opensll/) }],
    ["a pipe that closes early", "yes | head -n 1", { code: 141, message: expect.stringContaining("SIGPIPE") }],
    ["the cure for that", "{ yes || [ $? = 141 ]; } | head -n 1", { code: 0, stdout: "y\n" }],
    ["a command that reads its input", "cat\necho after", { code: 0, stdout: "after\n" }],
    ["a trap that cleans up", "trap 'echo clean' EXIT; exit 5", { code: 5, stdout: "clean\n" }],
    ["a script that is killed", "kill -s KILL $$", { code: 137, stderr: "" }],
    ["a job that ends soon after it", "(sleep 0.3; echo late) &", { code: 0, stdout: "late\n" }],
    ["a job that it kills", "while :; do sleep 9; done >/dev/null 2>&1 & sleep 0.2; kill $!", { code: 0 }],
    ["a job that it leaves", "(sleep 60; :) >/dev/null 2>&1 &", { code: 1, message: expect.stringMatching(/job \w+/) }],
    ["a script that saves a script", "echo : >script.sh\nexit 4", { code: 4 }],
  ])("%s", async (_case, text, want) => {
    expect(await (await shell(text)).ended).toMatchObject(want);
  });

  test("strict: false goes on after a failure", async () => {
    const { ended } = await shell("false\nfalse | cat\n(sleep 8; :) >/dev/null 2>&1 &", {
      launcher: { strict: false },
    });
    expect(await ended).toMatchObject({ code: 0 });
  });

  test("the script's variables are not the launcher's", async () => {
    const script = inline("shell", 'echo "$code $all $script $#"');
    expect(await run(script, { ...path, code: "a", all: "b", script: "c" })).toMatchObject({ stdout: "a b c 0\n" });
  });

  test.each([
    ["a sleep", "echo up; sleep 900; echo went on"],
    ["jobs, and a process group of its own", "sleep 900 & timeout 900 sh -c 'echo up >&2; sleep 900' | cat"],
    ["an image's own stop signal", "echo up; sleep 900", "SIGINT"],
  ])("a stop ends the script and its children: %s", async (_case, text, signal) => {
    const { code, stdout } = await (await shell(text)).stopAt("up", signal);
    expect([code, stdout]).toEqual([143, expect.not.stringContaining("went on")]);
  });

  test("a stop keeps the code of the script's own trap", async () => {
    const { stopAt } = await shell("trap 'exit 9' TERM; sleep 900 & echo up; wait");
    expect(await stopAt("up")).toMatchObject({ code: 9 });
  });

  test("a stop waits for a child that cleans up after the script has gone", async () => {
    const child = `trap "sleep 0.5; kill -0 $1 && echo unlocked; exit" TERM; sleep 900 & echo up; wait`;
    const { stopAt } = await shell(`sh -c '${child}' child $PPID; echo went on`);
    expect(await stopAt("up")).toMatchObject({ code: 143, stdout: "up\nunlocked\n" });
  });
});

test("with no pipefail in any shell, a strict script does not start", async ({ skip }) => {
  skip((await startProcess("dash", ["-c", "set -o pipefail"]).exited).code === 0, "this dash has pipefail");
  const path = await pathWith({ sh: "dash" });
  const refused = { code: 1, stdout: "", message: expect.stringContaining("script.strict: false") };
  expect(await run(inline("shell", "echo ran"), path)).toMatchObject(refused);
  expect(await run(inline("shell", "echo ran", { launcher: { strict: false } }), path)).toMatchObject({ code: 0 });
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

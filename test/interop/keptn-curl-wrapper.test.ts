/** The wrapper for Keptn's Python runner, between real curl and real Python. */
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { afterAll, expect, test } from "vitest";
import { CURL_WRAPPER } from "../../src/dialects/keptn/run/curl-wrapper.js";
import { serve } from "../support/hold.js";
import { condaTool, startProcess } from "../support/index.js";

const tools = await Promise.all(["curl", "python=3.13"].map(condaTool));
const base = await mkdtemp(`${tmpdir()}/errand-curl-`);
const SCRIPT = 'print("ran")\n';

const server = await serve(({ url }, response) => {
  if (url === "/moved") response.writeHead(302, { location: "/ok" }).end();
  else if (url === "/cut") response.writeHead(200, { "content-length": 9999 }).write(SCRIPT, () => response.destroy());
  else if (url === "/reset") response.destroy();
  else response.writeHead(url === "/ok" ? 200 : 404).end(SCRIPT);
});

afterAll(async () => {
  server.close();
  await rm(base, { recursive: true });
});

async function run(path, command = 'curl -s "$SCRIPT" | python3 -') {
  const folder = await mkdtemp(`${base}/pod-`);
  await writeFile(`${folder}/log`, "");
  await writeFile(`${folder}/text`, CURL_WRAPPER.replace("/dev/termination-log", `${folder}/log`));
  // Copied by the shell, since a file that a concurrent spawn inherits open for writing cannot be executed.
  const install = `cp ${folder}/text ${folder}/curl && chmod +x ${folder}/curl`;
  const PATH = [folder, ...tools.map((prefix) => `${prefix}/bin`), process.env.PATH].join(":");
  const env = { PATH, SCRIPT: `${server.url}${path}`, no_proxy: "*" };
  const { code, stdout } = await startProcess("sh", ["-c", `${install} && ${command}`], { env }).exited;
  return { code, stdout, message: await readFile(`${folder}/log`, "utf8") };
}

test.concurrent.each(["/ok", "/moved"])("the script at %s runs", async (path) => {
  expect(await run(path)).toEqual({ code: 0, stdout: "ran\n", message: "" });
});

test.concurrent.each(["/absent", "/cut", "/reset"])("nothing of %s runs, and the task fails", async (path) => {
  const message = expect.stringMatching(/^Cannot download the script: curl: \(\d+\)/);
  expect(await run(path)).toEqual({ code: 1, stdout: "", message });
});

test.concurrent("a script's own calls reach curl unchanged", async () => {
  const command = `curl -s -o /dev/null -w '%{http_code}' ${server.url}/absent`;
  expect(await run("/ok", command)).toEqual({ code: 0, stdout: "404", message: "" });
});

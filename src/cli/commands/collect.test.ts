import { spawn } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { MAX_OUTPUT_BYTES } from "../../model/output.js";
import { openSealed } from "../../outputs/collector/envelope.js";
import { generateKeyPair } from "../../outputs/keys.js";

const keys = await generateKeyPair();
const folder = mkdtempSync(join(tmpdir(), "errand-collect-"));
const program = join(folder, "collect.cjs");
const children = [];

beforeAll(async () => {
  const contents = `
    import { program } from "commander";
    import { registerCollect } from "./collect.js";
    registerCollect(program);
    program.parseAsync();`;
  await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    outfile: program,
    bundle: true,
    platform: "node",
  });
}, 60_000);

afterAll(() => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(folder, { recursive: true });
});

function pod() {
  const uid = randomUUID();
  const root = mkdtempSync(join(folder, "pod-"));
  const messageFile = join(root, "message");
  writeFileSync(messageFile, "");

  function collect(...args) {
    const env = { ERRAND_POD_UID: uid, ERRAND_PUBLIC_KEY: keys.publicKey };
    const child = spawn(process.execPath, [program, "collect", ...args], { env });
    children.push(child);
    const ended = Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]).then(
      ([[code], log, errors]) => ({ code, log, errors }),
    );
    return { ended, stop: (signal = "SIGTERM") => child.kill(signal) && ended };
  }

  async function start() {
    const hook = collect("--await-ready", "50");
    const sidecar = collect("--root", root, "--folder=db", "--termination-log", messageFile);
    expect((await hook.ended).code).toBe(0);
    return sidecar;
  }

  async function password(sealed) {
    return Buffer.from((await openSealed(sealed, keys.privateKey, uid)).value.files.get("db/password"));
  }

  const write = (content) => writeFileSync(join(root, "db/password"), content);
  return { root, collect, start, write, password, message: () => readFileSync(messageFile, "utf8") };
}

// The readiness socket exists on Linux only, as pods do.
describe.runIf(process.platform === "linux").concurrent("errand collect", () => {
  test("seals a small output into both the message and the log", async () => {
    const { root, start, write, password, message } = pod();
    const sidecar = await start();
    expect(statSync(join(root, "db")).mode & 0o777).toBe(0o777);
    write("hunter2");
    expect(await sidecar.stop()).toEqual({ code: 0, log: message(), errors: "" });
    expect(String(await password(message()))).toBe("hunter2");
  });

  test("carries 1 MiB in the log alone", async () => {
    const { start, write, password, message } = pod();
    const sidecar = await start();
    const bytes = randomBytes(MAX_OUTPUT_BYTES);
    write(bytes);
    const { log } = await sidecar.stop();
    expect((await password(log)).equals(bytes)).toBe(true);
    expect(message()).toBe("");
  });

  test("once killed it is not ready, and a restart keeps the files", async () => {
    const { collect, start, write, password } = pod();
    const first = await start();
    write("hunter2");
    await first.stop("SIGKILL");
    expect(await collect("--await-ready", "0").ended).toMatchObject({
      code: 1,
      errors: expect.stringContaining("not ready within 0 s"),
    });
    const { log } = await (await start()).stop();
    expect(String(await password(log))).toBe("hunter2");
  });

  test("refuses a bad key before the task starts", async () => {
    const { root, collect } = pod();
    expect(await collect("--root", root, "--public-key", "AAAA").ended).toEqual({
      code: 1,
      log: "",
      errors: "errand collect: --public-key is not a P-256 public key in base64\n",
    });
  });
});

import { createHash } from "node:crypto";
import { beforeAll, describe, expect } from "vitest";
import { STOCK_IMAGES } from "../../src/workload/script.js";
import { condaTool, configMap, errand, loadImage, useOperator } from "../support/index.js";

const { test, operator } = useOperator();

beforeAll(async () => {
  const [python, deno] = await Promise.all([condaTool("python=3.13"), condaTool("deno")]);
  await loadImage(STOCK_IMAGES.python, { programs: [`${python}/bin/python3`], folders: [`${python}/lib/python3.13`] });
  await loadImage(STOCK_IMAGES.deno, { programs: [`${deno}/bin/deno`] });
  await loadImage("dash:test", { programs: ["/bin/dash"], sh: "dash" });
  await loadImage("debian:test", { programs: ["/bin/dash", "/bin/bash"], sh: "dash" });
  await loadImage("bash:test", { programs: ["/bin/bash"], sh: "bash" });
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

const POLITE_SHELL = `trap 'exit 0' TERM
sh -c 'trap "sleep 1; echo child; exit" TERM; sleep 900 & echo up; wait' &
wait`;
const POLITE_PYTHON = `import signal, subprocess, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
subprocess.Popen(["sh", "-c", 'trap "sleep 1; echo child; exit" TERM; sleep 900 & echo up; wait'])
time.sleep(900)`;

describe.concurrent.for([
  ["busybox", { runtime: "shell", source: POLITE_SHELL }],
  ["Debian's sh and bash", { runtime: "shell", source: POLITE_SHELL, image: "debian:test" }],
  ["Debian's sh alone", { runtime: "shell", source: POLITE_SHELL, image: "dash:test", strict: false }],
  ["bash as sh", { runtime: "shell", source: POLITE_SHELL, image: "bash:test" }],
  ["Python", { runtime: "python", source: POLITE_PYTHON }],
])("the launcher, with %s", ([_name, script]) => {
  test("passes a stop on, waits for the children and does not exit 0", async ({ ns }) => {
    await ns.apply(errand("task", { script }));
    const name = await ns.start("task");
    const pod = (await ns.untilPhase(name, "Running")).status.attempts[0].name;
    await ns.until(async () => (await ns.logs(pod)) === "up\n");
    await ns.cancel(name);
    await ns.untilFinished(name);
    // At the end of the grace period it would be 137.
    expect((await ns.get("Pod", pod)).status.containerStatuses[0].state.terminated.exitCode).toBe(143);
    expect(await ns.logs(pod)).toBe("up\nchild\n");
  });
});

test.concurrent.for([
  ["busybox", undefined, /code 141: .*SIGPIPE/],
  ["Debian's sh and bash", "debian:test", /code 141: .*SIGPIPE/],
  ["Debian's sh alone", "dash:test", /code 1: The script was not run.*script.strict: false/],
])("a pipeline that breaks fails a strict script, with %s", async ([_name, image, message], { ns }) => {
  await ns.apply(errand("task", { script: { runtime: "shell", image, source: "yes | head -n 1\necho went on" } }));
  expect((await ns.run("task")).status).toMatchObject({ phase: "Failed", message: expect.stringMatching(message) });
});

test.concurrent("a job that a script leaves running does not hold the run", async ({ ns }) => {
  await ns.apply(errand("task", { script: { runtime: "shell", source: "sleep 900 &" } }));
  expect((await ns.run("task")).status.phase).toBe("Succeeded");
});

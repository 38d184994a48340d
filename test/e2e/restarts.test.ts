/** Logs, and a script's parameters, as the command line and the dashboard's server get them from a real kubelet. */
import { expect, onTestFinished } from "vitest";
import { requestCommand } from "../support/hold.js";
import { dashboardUrl, loadImage, useOperator } from "../support/index.js";
import { keptnDefinition, keptnTask, shellDefinition, untilTaskEnded } from "../support/keptn.js";

const image = "keptn-echo:test";
const { test } = useOperator({ dialects: ["keptn"], args: ["--keptn-images", "runner", "--keptn-deno-image", image] });

async function dashboardOf(ns) {
  const ui = ns.startCli("ui", "--port", "0");
  onTestFinished(() => void ui.child.kill());
  const url = await dashboardUrl(ui);
  const headers = { authorization: `Bearer ${url.hash.replace("#token=", "")}` };
  return (path, init) => fetch(`${url.origin}/api/v1/namespaces/${ns.name}/runs/${path}`, { headers, ...init });
}

const linesIn = (stream) => [...stream.matchAll(/^data: (.*)\n/gm)].flatMap(([, json]) => JSON.parse(json).line ?? []);

test("a log is followed across the restarts of its container", async ({ ns }) => {
  const hold = await ns.hold();
  let starts = 0;
  const counter = await ns.serve((_request, response) => response.end(String(++starts)));
  const script = `n=$(${requestCommand(counter)}); echo "start $n"; ${hold.script}; echo "end $n"; [ $n = 3 ]`;
  await ns.apply(shellDefinition("check", script), keptnTask("flaky", "check"));
  const call = await dashboardOf(ns);
  await ns.until(() => hold.waiting === 1);
  const cli = ns.startCli("logs", "keptntask/flaky", "-f");
  let heard = "";
  const stream = (await call("flaky/events?logs=true")).body.pipeThrough(new TextDecoderStream());
  const ended = stream.pipeTo(
    new WritableStream({
      write: (chunk) => {
        heard += chunk;
      },
    }),
  );
  for (const start of [1, 2, 3]) {
    await ns.until(() => hold.arrivals === start && [cli.output(), heard].every((it) => it.includes(`start ${start}`)));
    hold.release();
  }

  const lines = [0, 1, 2].flatMap((restart) =>
    ["start", "end"].map((word) => ({ restart, text: `${word} ${restart + 1}` })),
  );
  const [{ metadata }] = await ns.list("Pod");
  const printed = (from) =>
    lines
      .slice(from)
      .map(({ text }) => `[${metadata.name}] ${text}\n`)
      .join("");
  expect(await cli.exited).toMatchObject({
    code: 0,
    stdout: printed(0),
    stderr: expect.stringContaining("attempt 1, restart 2"),
  });
  await ended;
  expect(linesIn(heard)).toMatchObject(lines);
  // By now the kubelet may have removed the container before the last.
  const later = { code: 0, stdout: expect.toBeOneOf([printed(2), printed(4)]) };
  expect(await ns.cli("logs", "keptntask/flaky")).toMatchObject(later);
});

test("a script that is run again gets its parameters and its context", async ({ ns }) => {
  await loadImage(image, { programs: [], entrypoint: ["sh", "-c", 'echo "$DATA"; echo "$KEPTN_CONTEXT"'] });
  const given = { parameters: { map: { REGION: "eu", SIZE: "1" } }, context: { appName: "shop" } };
  await ns.apply(keptnDefinition("check", { deno: { inline: { code: "1" } } }), keptnTask("first", "check", given));
  await untilTaskEnded(ns, "first");
  const context = expect.stringContaining('"appName":"shop"');

  const { stdout } = await ns.cli("rerun", "keptntask/first", "-p", "SIZE=2", "--logs");
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => line.replace(/^\[.*?\] /, "")),
  ).toEqual(['{"REGION":"eu","SIZE":"2"}', context]);

  const call = await dashboardOf(ns);
  const body = JSON.stringify({ parameters: { REGION: "us" } });
  const { name } = await (await call("first/rerun", { method: "POST", body })).json();
  expect(linesIn(await (await call(`${name}/events?logs=true`)).text()).map(({ text }) => text)).toEqual([
    '{"REGION":"us","SIZE":"1"}',
    context,
  ]);
});

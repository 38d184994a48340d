/** Follows the tutorial and each task as written, on `errand dev` and a real PostgreSQL. */
import { readdirSync } from "node:fs";
import { copyFile, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { STARTERS } from "../../src/cli/manual/starters.js";
import { Database } from "../support/database.js";
import { follow, INSTALLING, instructionsOf, missingLine, type Reader, type } from "../support/manual.js";
import { outputOf, type Running, repositoryRoot, startErrand } from "../support/process.js";
import { condaTool } from "../support/tools.js";
import { until } from "../support/until.js";

const docs = join(repositoryRoot, "docs");
const tasks = readdirSync(join(docs, "tasks")).filter((name) => !INSTALLING.includes(name));
const pages = ["tutorial.md", ...tasks.map((name) => `tasks/${name}`)];

const database = new Database();
const paged: string[] = [];
const channel = createServer(async (request, response) => {
  paged.push(JSON.parse(await textOf(request)).text);
  response.end();
});
let root: string;
let dev: Running;

beforeAll(async () => {
  root = await mkdtemp(join(tmpdir(), "errand-test-"));
  await new Promise<void>((resolve) => channel.listen(0, "127.0.0.1", resolve));
  const address = channel.address();
  const url = `http://127.0.0.1:${typeof address === "object" ? address?.port : ""}`;
  await writeFile(join(root, "channels.yaml"), JSON.stringify({ oncall: { url, format: "slack" } }));
  const PATH = `${await condaTool("postgresql")}/bin:${process.env.PATH}`;
  const env = { PATH, ERRAND_CHANNELS: join(root, "channels.yaml") };
  dev = startErrand(["dev", "--dir", join(root, "cluster")], { env });
  await database.start();
  // The pages share the database, so what the migration makes is there first, whichever page is ahead.
  await database.query("CREATE ROLE app LOGIN; CREATE TABLE orders ()");
  await until(dev.output, (output) => output.includes("export KUBECONFIG"));
});

afterAll(async () => {
  dev.child.kill("SIGTERM");
  await Promise.all([dev.exited, database.remove()]);
  channel.close();
  await rm(root, { recursive: true, force: true });
});

/** What a page says that its reader has, in a folder and a namespace of their own. */
async function readerOf(name: string): Promise<Reader> {
  const cwd = join(root, name);
  await mkdir(cwd);
  await symlink(join(repositoryRoot, "examples"), join(cwd, "examples"));
  const env = {
    KUBECONFIG: join(cwd, "kubeconfig"),
    PATH: `${root}/cluster/bin:${await condaTool("curl")}/bin:${process.env.PATH}`,
    NO_COLOR: "1",
  };
  await copyFile(join(root, "cluster/kubeconfig"), env.KUBECONFIG);
  const contexts = ["--current", "colleague"].map(
    (context) => `kubectl config set-context ${context} --namespace ${name}`,
  );
  const enter = [`kubectl create namespace ${name}`, ...contexts].join(" && ");
  await outputOf("sh", ["-c", enter], { env });
  const { hostname, port, username, password } = new URL(database.url);
  const login = { PGHOST: hostname, PGPORT: port, PGUSER: username, PGPASSWORD: password, PGDATABASE: "postgres" };
  await writeFile(
    join(cwd, "database.env"),
    Object.entries(login).map((pair) => `${pair.join("=")}\n`),
  );
  return { cwd, env };
}

test.concurrent.each(pages)("%s works as written", async (page) => {
  const name = basename(page, ".md");
  const text = await readFile(join(docs, page), "utf8");
  const reader = await readerOf(name);
  // A page that fails halfway has not stopped the server that it started.
  await follow(reader, instructionsOf(text)).finally(() =>
    type(reader, "test ! -e server.pid || kill $(cat server.pid)"),
  );
  const message = /^In the channel:\s*```text\n(.*)/m.exec(text)?.[1]?.replace("default/", `${name}/`);
  if (message)
    await until(
      () => paged,
      (all) => !missingLine([message], all.join("\n")),
    );
});

test.concurrent.each(Object.keys(STARTERS))("the starter %s works as its first lines say", async (task) => {
  const reader = await readerOf(`starter-${task}`);
  const next = /then: +(.*)/.exec((await type(reader, `errand init ${task} mine | tee mine.yaml`)).stdout)?.[1];
  expect(await type(reader, `kubectl apply -f mine.yaml && ${next}`)).toMatchObject({ code: 0 });
});

test.each(tasks.filter((name) => name !== "replace-an-operator.md"))(
  "%s has no command that goes untyped",
  async (name) => {
    expect(await readFile(join(docs, "tasks", name), "utf8")).not.toContain("```sh");
  },
);

test.each([
  ["allows other names and times", ["a-473d1311 took 4s"], "a-00ff00aa  took <1s", undefined],
  ["allows lines to be left out", ["one", "", "three"], "one\ntwo\nthree", undefined],
  ["misses other words", ["Loaded 3 rows"], "Loaded 4 rows", "Loaded 3 rows"],
  ["misses another order", ["one", "two"], "two\none", "two"],
])("the comparison %s", (_name, shown, output, want) => {
  expect(missingLine(shown, output)).toBe(want);
});

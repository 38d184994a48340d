import { readFile } from "node:fs/promises";
import type { Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import type { Database } from "../support/database.js";
import { type Namespace, repositoryRoot, startProcess } from "../support/index.js";
import { grant, tokenWith } from "../support/server.js";
import { expectToFit, press, untilBadge } from "./browser.js";
import { signIn } from "./site.js";

export const SECRET = "hunter2-0123456789";

/** Plays examples/restore: a script asks twice, and a second person approves in the browser. */
export async function playRestore(ns: Namespace, url: string, page: Page, database: Database): Promise<void> {
  await ns.apply(await readFile(`${repositoryRoot}examples/restore/errand.yaml`, "utf8"));
  await ns.untilObject("Errand", "restore", ({ status }) => Boolean(status.publicKey));
  await grant(ns, "approvers", { kind: "User", name: "bob@example.com" }, ["get", "approve"], "restore");
  const token = await tokenWith(ns, "alerts", ["get", "start", "logs"], "restore");
  const env = { ERRAND_SERVER: url, ERRAND_TOKEN: token, BACKUP_TOKEN: SECRET };
  const script = startProcess(process.execPath, ["examples/restore/ask.mjs", ns.name], { env });
  onTestFinished(() => void script.child.kill());
  const name = await ns.until(() => /Asked for (\S+),/.exec(script.output())?.[1], Boolean, { explain: script.output });

  await signIn(page, `${url}/runs/errand/${ns.name}/${name}`, "bob");
  await press(page, "Approve");
  await page.getByRole("dialog").getByText("Restoring the backup of $BACKUP").waitFor();
  await page.getByRole("dialog").getByText('"2027-01-04"').waitFor();
  await expectToFit(page, "approval");
  expect((await ns.get("ErrandRun", name)).status.phase).toBe("Queued");
  await press(page, "Approve run");
  await untilBadge(page, "Succeeded");

  expect(await script.exited).toMatchObject({
    code: 0,
    stdout: `Asked for ${name}, and again for ${name}
Restoring the backup of 2027-01-04 with a token of ${SECRET.length} characters
Restored 1042 rows, approved by bob@example.com\n`,
  });
  const runs = await ns.runsOf("restore");
  expect(runs).toMatchObject([{ spec: { key: "alert-8841" }, status: { attempts: [{}] } }]);
  const rows = await ns.until(
    () => database.query("select * from errand_runs where name = $1", name),
    (found) => found.length === 1,
  );
  expect(rows[0].detail.approvedBy).toEqual(["bob@example.com"]);
  expect(JSON.stringify([runs, rows, await page.content()])).not.toContain(SECRET);
}

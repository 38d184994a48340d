import type { Inspection } from "../../check/inspect.js";
import { withUpgradeFindings } from "../../check/upgrade/checks.js";
import { inspectCluster } from "../../check/upgrade/cluster.js";
import { UserError } from "../../client/errors.js";
import { count } from "../../client/words.js";
import { inSession } from "../connect/session.js";
import { errorsIn, findingLines, inspectFiles } from "../files/manifests.js";
import { EXIT, type ExitCode, type LookFlags } from "../program/command.js";
import { sign } from "../render/marks.js";
import { printData } from "../terminal/data.js";
import { printLines, styled } from "../terminal/print.js";
import { previewDelivery, previewLines } from "./check-webhook.js";

interface CheckFlags extends LookFlags {
  readonly upgrade?: boolean;
  readonly webhook?: string;
  readonly header?: readonly string[];
}

export async function check(paths: readonly string[], flags: CheckFlags): Promise<ExitCode> {
  const { output, upgrade, webhook, header = [] } = flags;
  if (header.length > 0 && !webhook) throw new UserError("--header goes with --webhook");
  const inspection = await (paths.length > 0 ? inspectFiles(paths, flags.namespace) : inspectStored(flags));
  const { entries, findings } = upgrade ? withUpgradeFindings(inspection) : inspection;
  const errors = errorsIn(findings);
  const checked = entries.filter(({ kind }) => kind).length;
  const skipped = entries.length - checked;
  const verdict = [
    sign(errors > 0 ? "Failed" : "Succeeded"),
    ` ${count(checked, "object")} checked, ${errors > 0 ? count(errors, "error") : "no errors"}`,
    findings.length > errors ? `, ${count(findings.length - errors, "warning")}` : "",
    skipped > 0 && errors === 0 ? styled("dim", `; ${skipped} of other kinds passed over`) : "",
  ];
  const items = webhook && errors === 0 ? await previewDelivery(inspection, webhook, header) : undefined;
  await (output
    ? printData({ checked, skipped, findings, items }, output)
    : printLines([...findingLines(findings, upgrade ? Infinity : undefined), verdict, ...previewLines(items ?? [])]));
  return errors > 0 || items?.some(({ result }) => result === "Invalid") ? EXIT.badInput : EXIT.success;
}

function inspectStored(flags: CheckFlags): Promise<Inspection> {
  if (!flags.upgrade) throw new UserError("name a file, a folder, or - for standard input");
  return inSession(flags, ({ client, namespace }) =>
    inspectCluster(client, flags.allNamespaces ? undefined : namespace),
  );
}

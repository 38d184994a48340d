/** Reads and checks the files that `check` and `convert` are given. */
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { parseDocuments } from "../../check/documents.js";
import { type Finding, type Inspection, inspect, type ManifestFile } from "../../check/inspect.js";
import { styled, type Text } from "../terminal/print.js";
import { MAX_MANIFEST_MIB, readText, shownName } from "./read.js";

const FINDINGS_SHOWN = 100;

export async function inspectFiles(paths: readonly string[], namespace = ""): Promise<Inspection> {
  const sources: ManifestFile[] = [];
  const unread: Finding[] = [];
  for (const path of new Set((await Promise.all(paths.map(filesAt))).flat())) {
    const [file, text] = [shownName(path), await readText(path, MAX_MANIFEST_MIB)];
    if (text.kind === "ok") sources.push({ file, documents: parseDocuments(text.value) });
    else unread.push({ file, severity: "error", message: text.why.message });
  }
  const inspection = inspect(sources, namespace, Date.now());
  const findings = [...unread, ...inspection.findings];
  if (findings.length === 0 && inspection.entries.length === 0) {
    findings.push({ file: paths.map(shownName).join(", "), severity: "error", message: "there is no object in it" });
  }
  return { ...inspection, findings };
}

/** As with kubectl, a folder stands for the manifests right in it. */
async function filesAt(path: string): Promise<string[]> {
  const names = await readdir(path).catch(() => []);
  const manifests = names.filter((name) => /\.(ya?ml|json)$/.test(name)).sort();
  return manifests.length > 0 ? manifests.map((name) => join(path, name)) : [path];
}

export function errorsIn(findings: readonly Finding[]): number {
  return findings.filter(({ severity }) => severity === "error").length;
}

/** In the form that editors and CI systems turn into links. */
export function findingLines(findings: readonly Finding[], most = FINDINGS_SHOWN): Text[] {
  const lines = findings
    .slice(0, most)
    .map(({ file, line, column, severity, object, field, message }) => [
      styled("bold", `${[file, line, column].filter(Boolean).join(":")}: `),
      styled(severity === "error" ? "red" : "yellow", `${severity}: `),
      field ? [styled("cyan", field), ": "] : "",
      message,
      object ? styled("dim", `  (${object})`) : "",
    ]);
  return findings.length > most ? [...lines, `and ${findings.length - most} more`] : lines;
}

import { parseDocuments } from "../../src/check/documents.js";
import { inspect } from "../../src/check/inspect.js";
import { withUpgradeFindings } from "../../src/check/upgrade/checks.js";

/** What `errand check --upgrade` says of some manifests, each finding as `FIELD: MESSAGE`. */
export async function upgradeFindings(...manifests: readonly object[]): Promise<string[]> {
  const documents = parseDocuments(JSON.stringify({ apiVersion: "v1", kind: "List", items: manifests }));
  const { findings } = withUpgradeFindings(inspect([{ file: "", documents }], "", 0));
  return findings.map(({ field, message }) => (field ? `${field}: ${message}` : message));
}

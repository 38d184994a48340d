import { convertAll } from "../../src/cli/manifests/conversion.js";
import { parseDocuments } from "../../src/cli/manifests/documents.js";
import { inspect } from "../../src/cli/manifests/inspect.js";
import { loadManifestKinds } from "../../src/dialects/index.js";
import type { Json } from "./cluster.js";

const kinds = await loadManifestKinds();

export function inspectObjects(...objects: Json[]): Json {
  const documents = parseDocuments(objects.map((object) => JSON.stringify(object)).join("\n"));
  return inspect([{ file: "f", documents }], kinds, "", Date.UTC(2030, 0));
}

/** The first Errand and its notes, beside all that `errand convert` finds. */
export function convertObjects(...objects: Json[]): Json {
  const inspection = inspectObjects(...objects);
  const { findings, ...result } = convertAll(inspection, kinds);
  const errors = [...inspection.findings, ...findings].filter(({ severity }) => severity === "error");
  const [first] = result.converted;
  return {
    ...result,
    errand: first?.errand,
    notes: first?.notes.join("\n"),
    errors: errors.map(({ message }) => message),
  };
}

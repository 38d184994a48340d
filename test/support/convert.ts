import { parseDocuments } from "../../src/check/documents.js";
import { inspect } from "../../src/check/inspect.js";
import { convertAll } from "../../src/migrate/convert/conversion.js";
import type { Json } from "./cluster.js";

export function inspectObjects(...objects: Json[]): Json {
  const documents = parseDocuments(objects.map((object) => JSON.stringify(object)).join("\n"));
  return inspect([{ file: "f", documents }], "", Date.UTC(2030, 0));
}

/** The first Errand and its notes, beside all that `errand convert` finds. */
export function convertObjects(...objects: Json[]): Json {
  const inspection = inspectObjects(...objects);
  const { findings, ...result } = convertAll(inspection);
  const errors = [...inspection.findings, ...findings].filter(({ severity }) => severity === "error");
  const [first] = result.converted;
  return {
    ...result,
    errand: first?.errand,
    notes: first?.notes.join("\n"),
    errors: errors.map(({ message }) => message),
  };
}

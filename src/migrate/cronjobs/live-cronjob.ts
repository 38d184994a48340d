import { parseDocuments } from "../../check/documents.js";
import { inspect } from "../../check/inspect.js";
import { invalid, ok } from "../../model/result.js";
import { convertAll } from "../convert/conversion.js";
import type { Converter } from "./errand.js";

/** Converts a CronJob from a cluster as if it came from a file. */
export async function cronJobConverter(): Promise<Converter> {
  return (cronJob) => {
    const inspection = inspect([{ file: "", documents: parseDocuments(JSON.stringify(cronJob)) }], "", Date.now());
    const {
      converted: [first],
      findings,
    } = convertAll(inspection, "live");
    if (first) return ok(first);
    const errors = [...inspection.findings, ...findings].filter(({ severity }) => severity === "error");
    return invalid(
      "CannotConvert",
      errors.map(({ field, message }) => (field ? `${field}: ${message}` : message)).join("; "),
    );
  };
}

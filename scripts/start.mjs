/** `npm start`: install, build, and play the tour on a throwaway local cluster. Uses nothing but Node until then. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import "./install.mjs";

console.error("Building");
await import("./build.mjs");

const dir = mkdtempSync(join(tmpdir(), "errand-tour-"));
process.once("exit", () => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));

// In this process rather than a child, so that whatever ends `npm start` ends the cluster.
const errand = resolve("dist/errand.js");
process.argv = [process.execPath, errand, "dev", "--dir", dir, "--shell", "--", process.execPath, "scripts/tour.mjs"];
await import(pathToFileURL(errand).href);

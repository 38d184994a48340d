/** The declarations that ship with the library. They need no other package, so an install gains no dependency. */
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { compile } from "json-schema-to-typescript";
import ts from "typescript";

const PUBLIC_FILES = ["index", "types", "errors"];
const MANIFESTS = { Errand: "errand", ErrandRun: "errandrun" };

export async function writeLibraryTypes(folder) {
  await mkdir(folder, { recursive: true });
  const manifests = Object.entries(MANIFESTS);
  for (const [kind, file] of manifests) {
    const schema = { ...JSON.parse(await readFile(`schema/${file}.json`, "utf8")), title: kind };
    const options = { bannerComment: "", format: false, ignoreMinAndMaxItems: true };
    await writeFile(`${folder}/${file}.d.ts`, await compile(schema, kind, options));
  }
  for (const file of PUBLIC_FILES) {
    const { outputText, diagnostics } = ts.transpileDeclaration(await readFile(`src/library/${file}.ts`, "utf8"), {});
    for (const { messageText } of diagnostics) {
      throw new Error(`src/library/${file}.ts: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`);
    }
    const more =
      file === "index" ? manifests.map(([kind, from]) => `export type { ${kind} } from "./${from}.js";\n`) : [];
    await writeFile(`${folder}/${file}.d.ts`, [outputText, ...more].join(""));
  }
}

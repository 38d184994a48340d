/** The declarations that ship with the library. They need no other package, so an install gains no dependency. */
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { compile } from "json-schema-to-typescript";
import ts from "typescript";

const PUBLIC_FILES = ["index", "types", "errors"];
const MANIFESTS = { Errand: "errand", ErrandRun: "errandrun" };
const OPTIONS = { bannerComment: "", format: false, ignoreMinAndMaxItems: true };

export async function writeLibraryTypes(folder) {
  await mkdir(folder, { recursive: true });
  const manifests = Object.entries(MANIFESTS);
  for (const [kind, file] of manifests) {
    const schema = { ...JSON.parse(await readFile(`schema/${file}.json`, "utf8")), title: kind };
    await writeFile(`${folder}/${file}.d.ts`, await compile(schema, kind, OPTIONS));
  }
  await writeFile(`${folder}/run-schema.d.ts`, await compile(await runSchema(), "RunDetail", OPTIONS));
  for (const file of PUBLIC_FILES) {
    const { outputText, diagnostics } = ts.transpileDeclaration(await readFile(`src/library/${file}.ts`, "utf8"), {});
    for (const { messageText } of diagnostics) {
      throw new Error(`src/library/${file}.ts: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`);
    }
    const more =
      file === "index" ? manifests.map(([kind, from]) => `export type { ${kind} } from "./${from}.js";\n`) : [];
    await writeFile(
      `${folder}/${file}.d.ts`,
      [outputText.replace("../client/run-schema.js", "./run-schema.js"), ...more].join(""),
    );
  }
}

async function runSchema() {
  const contents = 'export { runDetail } from "./src/client/run-schema.ts";';
  const stdin = { contents, resolveDir: "." };
  const { outputFiles } = await build({ stdin, bundle: true, format: "esm", write: false });
  const { runDetail } = await import(
    `data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString("base64")}`
  );
  return runDetail.toJSONSchema();
}

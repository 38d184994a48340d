import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { runnerImport } from "vite";

const { editorSchemas, referencePage } = (await runnerImport("./scripts/reference.ts")).module;
const { admissionFiles, crdFiles, valuesSchema } = (await runnerImport("./scripts/chart.ts")).module;

await writeFile("docs/reference.md", referencePage());
await mkdir("schema", { recursive: true });
for (const [path, schema] of Object.entries(editorSchemas())) {
  await writeFile(path, `${JSON.stringify(schema, null, 2)}\n`);
}

const { version } = JSON.parse(await readFile("package.json", "utf8"));
const chart = await readFile("chart/Chart.yaml", "utf8");
await writeFile("chart/Chart.yaml", chart.replace(/^(version|appVersion): .*$/gm, `$1: ${version}`));
await writeFile("chart/values.schema.json", `${JSON.stringify(valuesSchema(), null, 2)}\n`);
await rm("chart/files/crds", { recursive: true, force: true });
for (const [path, text] of Object.entries({ ...crdFiles, ...admissionFiles })) {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, text);
}
const { kubernetesFields } = (await runnerImport("./scripts/kubernetes-fields.ts")).module;
await writeFile("src/check/kubernetes-fields.json", `${JSON.stringify(kubernetesFields(), null, 2)}\n`);
const { manualPages } = (await runnerImport("./scripts/manual/pages.ts")).module;
for (const [path, text] of Object.entries(manualPages())) await writeFile(path, text);

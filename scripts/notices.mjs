/** The third-party notices and the SBOM, of every package that has code in a bundle. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LEGAL_FILE = /^(licen[sc]e|copying|notice|third-?party)/i;

function bundledPackages(metafiles) {
  const files = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0);
  return new Set(files.flatMap(([path]) => path.match(PACKAGE_FOLDER)?.[0] ?? []));
}

const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

function noticeOf(folder) {
  const read = (file) => readFileSync(join(folder, file), "utf8").trim();
  const { name, version, license, author } = manifestIn(folder);
  const texts = readdirSync(folder)
    .filter((file) => LEGAL_FILE.test(file))
    .map(read);
  if (texts.length === 0) {
    if (!license) throw new Error(`${folder} is bundled, but states no licence`);
    texts.push(`The package has no licence file. It names its licence as ${license}.`);
    if (author) texts.push(`Author: ${author.name ?? author}`);
  }
  return [`${name} ${version} (${license ?? "see below"})`, ...texts].join("\n\n");
}

/** Takes esbuild's metafiles. */
export function thirdPartyNotices(metafiles) {
  const notices = [...new Set([...bundledPackages(metafiles)].map(noticeOf))].sort();
  return `${["Errand bundles these packages, each under its own licence.", ...notices].join(`\n\n${"=".repeat(80)}\n`)}\n`;
}

function componentOf({ name, version, license }) {
  const purl = `pkg:npm/${name.replace("@", "%40")}@${version}`;
  return { type: "library", "bom-ref": purl, name, version, purl, licenses: license ? [{ expression: license }] : [] };
}

/** In CycloneDX. A scanner could not find these packages in the bundles, and the lockfile also has the tools. */
export function sbom(metafiles) {
  const all = [...bundledPackages(metafiles)].sort().map((folder) => componentOf(manifestIn(folder)));
  const components = [...new Map(all.map((component) => [component.purl, component])).values()];
  const { name, version } = manifestIn(".");
  const metadata = { component: { type: "application", name, version } };
  return `${JSON.stringify({ bomFormat: "CycloneDX", specVersion: "1.5", version: 1, metadata, components }, null, 2)}\n`;
}

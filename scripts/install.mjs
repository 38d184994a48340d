/** Installs the locked dependencies unless they are there, so that `npm start` and `npm test` work in a fresh clone. */
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

function readJson(file) {
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
}

function isInstalled() {
  const { packages } = readJson("package-lock.json");
  return Object.keys(packages[""].devDependencies).every(
    (name) => readJson(`node_modules/${name}/package.json`)?.version === packages[`node_modules/${name}`].version,
  );
}

if (!isInstalled()) {
  console.error("Installing the dependencies");
  const { status } = spawnSync("npm", ["ci", "--include=dev", "--ignore-scripts"], { stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

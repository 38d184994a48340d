/** Runs a script on a stock image. A few lines of `sh` put the script in a file, then start its interpreter. */
import type { Container, EnvVar, Volume } from "../kube/objects.js";
import { literal } from "./container.js";
import {
  CHOOSE_STRICT_SHELL,
  FAIL,
  type LauncherOptions,
  STRICT_SHELL,
  supervised,
  TERMINATION_LOG,
} from "./launcher.js";

type ScriptRuntime = "shell" | "python" | "deno";

/** Text, or the environment variable that holds it. The caller adds that variable to the container. */
type Location = string | { readonly env: string };

export type ScriptSource =
  | { readonly kind: "inline"; readonly text: string }
  | { readonly kind: "configMap"; readonly name: string; readonly key: string }
  | { readonly kind: "url"; readonly url: Location; readonly sha256?: string | undefined }
  /** Handed to the interpreter as it is. Deno also takes a URL here, and then resolves imports against it. */
  | { readonly kind: "path"; readonly path: Location };

export interface ScriptOptions {
  readonly runtime: ScriptRuntime;
  readonly source: ScriptSource;
  readonly image?: string | undefined;
  /** Where a stock image is pulled from. */
  readonly mirror?: string | undefined;
  /** Go before the script's path. For Deno they replace `--allow-all`. */
  readonly interpreterArgs?: readonly string[] | undefined;
  /** Without it, the interpreter is the container's first process. */
  readonly launcher?: LauncherOptions | undefined;
}

/** In full, because CRI-O refuses a short name. */
export const STOCK_IMAGES = {
  shell: "docker.io/library/busybox:1.37",
  /** The same shell and tools, but the wget of the busybox image accepts any certificate. */
  shellOverTls: "docker.io/library/alpine:3.22",
  python: "docker.io/library/python:3.13-alpine",
  deno: "docker.io/denoland/deno:alpine-2.5.6",
} as const;

export const SCRIPT_CONTAINER = "script";

const TEMP = "/tmp";
const MOUNT = "/errand-script";
const DOWNLOAD_SECONDS = 300;

const PYTHON_DOWNLOAD = `import os, sys, urllib.request
try:
    body = urllib.request.urlopen(os.environ["FROM"]).read()
    with open(os.environ["TO"], "wb") as file: file.write(body)
except Exception as error: sys.exit(str(error))`;

const DENO_DOWNLOAD = `try {
  const response = await fetch(Deno.env.get("FROM"));
  if (!response.ok) throw new Error("HTTP " + response.status + " " + response.statusText);
  await Deno.writeFile(Deno.env.get("TO"), new Uint8Array(await response.arrayBuffer()));
} catch (error) { console.error(error.message, error.cause?.message ?? ""); Deno.exit(1); }`;

interface Interpreter {
  readonly command: string;
  readonly defaultArgs: readonly string[];
  readonly file: string;
  /** Copies the URL in `$FROM` to the file in `$TO`, or fails and says why. */
  readonly download: string;
  readonly env: Readonly<Record<string, string>>;
}

const INTERPRETERS: Readonly<Record<ScriptRuntime, Interpreter>> = {
  shell: {
    command: "sh",
    defaultArgs: [],
    // A shell reads its file as it goes, so a script that saved a script.sh over itself would end early, with 0.
    file: "errand-script.sh",
    download: 'wget -t 1 -O "$TO" -- "$FROM"',
    env: {},
  },
  python: {
    command: "python3",
    defaultArgs: [],
    file: "script.py",
    download: `python3 -c ${quote(PYTHON_DOWNLOAD)}`,
    env: { PYTHONUNBUFFERED: "1" },
  },
  deno: {
    command: "deno run",
    defaultArgs: ["--allow-all"],
    file: "script.ts",
    download: `deno eval ${quote(DENO_DOWNLOAD)}`,
    env: { DENO_DIR: `${TEMP}/.deno`, DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1" },
  },
};

/** The caller adds its `scriptSecurityContext`. */
export function scriptContainer(script: ScriptOptions): { container: Container; volumes: Volume[] } {
  const { runtime, source } = script;
  const interpreter = INTERPRETERS[runtime];
  const { lines, args } = preparation(source, interpreter);
  const flags = (script.interpreterArgs ?? interpreter.defaultArgs).map(quote);
  const strict = runtime === "shell" && script.launcher?.strict === true;
  const start = ["exec", strict ? STRICT_SHELL : interpreter.command, ...flags, '"$ERRAND_SCRIPT"'].join(" ");
  const body = ["set -e", FAIL, ...(strict ? [CHOOSE_STRICT_SHELL] : []), ...lines, start].join("\n");
  const env = { HOME: TEMP, TMPDIR: TEMP, ...interpreter.env };
  const volumes: Volume[] = [{ name: "script-tmp", emptyDir: {} }];
  const volumeMounts: Container["volumeMounts"] = [{ name: "script-tmp", mountPath: TEMP }];
  if (source.kind === "configMap") {
    const items = [{ key: source.key, path: interpreter.file }];
    volumes.push({ name: "script", configMap: { name: source.name, items } });
    volumeMounts.push({ name: "script", mountPath: MOUNT, readOnly: true });
  }
  const container: Container = {
    name: SCRIPT_CONTAINER,
    image: script.image ?? mirrored(stockImage(script), script.mirror),
    command: [
      "sh",
      "-c",
      literal(script.launcher ? supervised(body, script.launcher, runtime === "shell") : body),
      "script",
    ],
    args,
    workingDir: TEMP,
    env: Object.entries(env).map(([name, value]): EnvVar => ({ name, value })),
    volumeMounts,
    terminationMessagePath: TERMINATION_LOG,
  };
  return { container, volumes };
}

function stockImage({ runtime, source }: ScriptOptions): string {
  const tls = source.kind === "url" && (typeof source.url !== "string" || !source.url.startsWith("http:"));
  return runtime === "shell" && tls ? STOCK_IMAGES.shellOverTls : STOCK_IMAGES[runtime];
}

/**
 * Shell lines that leave the path in `$ERRAND_SCRIPT`, and their arguments. Users' text is only ever an argument,
 * and the variables have names that no parameter can have.
 */
function preparation(source: ScriptSource, { file, download }: Interpreter): { lines: string[]; args: string[] } {
  const inTemp = `ERRAND_SCRIPT="$TMPDIR/${file}"`;
  switch (source.kind) {
    case "inline":
      return { lines: [inTemp, 'printf %s "$@" >"$ERRAND_SCRIPT"'], args: pieces(source.text).map(literal) };
    case "configMap":
      return { lines: ['ERRAND_SCRIPT="$1"'], args: [`${MOUNT}/${file}`] };
    case "path":
      return { lines: ['ERRAND_SCRIPT="$1"'], args: [argument(source.path)] };
    case "url": {
      const lines = [
        inTemp,
        "download() {",
        'export FROM="$1" TO="$ERRAND_SCRIPT"',
        `timeout ${DOWNLOAD_SECONDS} ${download} && return`,
        `case $? in 124 | 143) printf '\\nnot done after ${DOWNLOAD_SECONDS} s' ;; esac`,
        "return 1",
        "}",
        `ERRAND_LOG=$(download "$1" 2>&1) || fail "Cannot download the script: $(printf %s "$ERRAND_LOG" | tail -n 1)"`,
      ];
      if (source.sha256 === undefined) return { lines, args: [argument(source.url)] };
      const check = [
        'ERRAND_SUM=$(sha256sum <"$ERRAND_SCRIPT" | cut -c1-64)',
        '[ "$ERRAND_SUM" = "$2" ] || fail "The downloaded script has sha256 $ERRAND_SUM, not $2, so it was not run"',
      ];
      return { lines: [...lines, ...check], args: [argument(source.url), literal(source.sha256.toLowerCase())] };
    }
  }
}

function argument(location: Location): string {
  return typeof location === "string" ? literal(location) : `$(${location.env})`;
}

/** Linux takes at most 128 KiB in one argument, and a character is at most four bytes. */
function pieces(text: string): string[] {
  return text.match(/.{1,30000}/gsu) ?? [];
}

function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** One of our own images, as a mirror has it: the mirror's address takes the place of the registry's. */
export function mirrored(image: string, mirror: string | undefined): string {
  return mirror ? `${mirror}${image.slice(image.indexOf("/"))}` : image;
}

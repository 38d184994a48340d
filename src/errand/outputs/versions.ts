/** The immutable copies of a target, named `<target>-v<N>`. */
import type { KubeObject } from "../../kube/objects.js";
import { sameJson } from "../../model/json.js";
import { labelValue, shorten } from "../../model/names.js";
import { create, remove, type Write } from "../../model/write.js";
import { bodyOf, type Content, contentOf, encode, type Output, resourceOf, type Target } from "./data.js";

/** On each version. Its value is `labelValue` of the target's name. */
export const VERSION_OF_LABEL = "errand.dev/version-of";
const VERSION_LABEL = "errand.dev/version";
const RUN_ANNOTATION = "errand.dev/run-uid";
/** Leaves room in an object's name for any version number. */
const MAX_STEM_LENGTH = 240;

export interface VersionFacts {
  readonly output: Output;
  readonly namespace: string;
  readonly runUid: string;
  /** The metadata of the objects of the output's kind whose VERSION_OF_LABEL names it. */
  readonly versions: readonly KubeObject[];
  /** The whole of `newestVersion`. */
  readonly latestVersion: Target | undefined;
  /** Whether an object of the output's kind has this name. Its number is then passed over. */
  readonly isTaken?: (name: string) => boolean;
}

export function newestVersion(output: Output, versions: readonly KubeObject[]): KubeObject | undefined {
  return newestFirst(output, versions)[0];
}

/** Makes `content` the newest version unless it already is, then prunes. */
export function versionWrites(facts: VersionFacts, content: Content): Write[] {
  const { output, latestVersion: latest } = facts;
  if (output.versions === undefined) return [];
  const listed = facts.versions.filter(({ metadata }) => metadata.name !== latest?.metadata.name);
  const versions = newestFirst(output, latest ? [latest, ...listed] : listed);
  const isCurrent =
    latest !== undefined &&
    (latest.metadata.annotations?.[RUN_ANNOTATION] === facts.runUid ||
      sameJson(encode(output, contentOf(output, latest)), encode(output, content)));
  const creations = isCurrent ? [] : [creation(facts, content, versions[0] ? numberOf(versions[0]) : 0)];
  const surplus = versions.slice(output.versions - creations.length).filter((old) => !old.metadata.deletionTimestamp);
  return [...creations, ...surplus.reverse().map((old) => remove(resourceOf(output), old))];
}

function creation({ output, namespace, runUid, isTaken }: VersionFacts, content: Content, newest: number): Write {
  let number = newest + 1;
  while (isTaken?.(nameOf(output, number))) number++;
  return create(resourceOf(output), {
    ...bodyOf(output, content),
    immutable: true,
    metadata: {
      namespace,
      name: nameOf(output, number),
      labels: { ...output.labels, [VERSION_OF_LABEL]: labelValue(output.name), [VERSION_LABEL]: `${number}` },
      annotations: { ...output.annotations, [RUN_ANNOTATION]: runUid },
    },
  });
}

/** Someone's copy of a version keeps its labels but has another name, and is left alone. */
function newestFirst(output: Output, versions: readonly KubeObject[]): KubeObject[] {
  return versions
    .filter((version) => version.metadata.name === nameOf(output, numberOf(version)))
    .sort((a, b) => numberOf(b) - numberOf(a));
}

function numberOf({ metadata }: KubeObject): number {
  const label = metadata.labels?.[VERSION_LABEL] ?? "";
  return /^\d{1,10}$/.test(label) ? Number(label) : 0;
}

function nameOf({ name }: Output, number: number): string {
  return `${shorten(name, MAX_STEM_LENGTH)}-v${number}`;
}

import type { Json } from "../../support/cluster.js";

export interface Selection {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly metadataOnly?: boolean;
}

type Test = (object: Json) => boolean;

export function selects({ namespace, labelSelector, fieldSelector }: Selection): Test {
  const tests: Test[] = [
    ...(namespace ? [({ metadata }: Json) => metadata.namespace === namespace] : []),
    ...requirements(labelSelector, ({ metadata }, key) => metadata.labels?.[key]),
    ...requirements(fieldSelector, (object, path) => path.split(".").reduce((part, key) => part?.[key], object) ?? ""),
  ];
  return (object) => tests.every((test) => test(object));
}

function requirements(selector: string | undefined, read: (object: Json, key: string) => unknown): Test[] {
  return (selector ? selector.split(",") : []).map((requirement): Test => {
    const [, absent, key, operator, value] = /^(!?)([\w./-]+)(?:(!=|==?)([\w.-]*))?$/.exec(requirement) ?? [];
    if (!key) throw new Error(`the simulator does not know the selector ${selector}`);
    if (!operator) return (object) => (read(object, key) === undefined) === Boolean(absent);
    return (object) => (read(object, key) === value) === (operator !== "!=");
  });
}

export function shown(object: Json, { metadataOnly }: Selection): Json {
  return metadataOnly ? { apiVersion: object.apiVersion, kind: object.kind, metadata: object.metadata } : object;
}

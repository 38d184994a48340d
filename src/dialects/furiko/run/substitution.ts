import type { Container, PodSpec } from "../../../kube/objects.js";
import { own } from "../../../model/json.js";

export type Variables = Readonly<Record<string, string>>;

const VARIABLE = /\$\{([^{}]*)\}/g;
const RESERVED = /^(jobconfig|job|task|option)\./;

export function fill(text: string, variables: Variables): string {
  return text.replace(VARIABLE, (whole, name: string) => own(variables, name) ?? whole);
}

/** A pass sees what earlier passes inserted, never what it inserted itself. Reserved names left over become empty. */
export function substitute(text: string, passes: readonly Variables[]): string {
  return passes.reduce(fill, text).replace(VARIABLE, (whole, name: string) => (RESERVED.test(name) ? "" : whole));
}

export function substituteInPod(spec: PodSpec, passes: readonly Variables[]): PodSpec {
  const fillIn = (text: string): string => substitute(text, passes);
  const filled = (container: Container): Container => ({
    ...container,
    ...(container.image && { image: fillIn(container.image) }),
    ...(container.command && { command: container.command.map(fillIn) }),
    ...(container.args && { args: container.args.map(fillIn) }),
    ...(container.env && { env: container.env.map((env) => (env.value ? { ...env, value: fillIn(env.value) } : env)) }),
  });
  return {
    ...spec,
    containers: spec.containers.map(filled),
    ...(spec.initContainers && { initContainers: spec.initContainers.map(filled) }),
  };
}

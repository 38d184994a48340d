import type { Container } from "../kube/objects.js";

export interface Mount {
  readonly name: string;
  readonly mountPath: string;
  /** An environment variable that tells the container the mount path. */
  readonly variable?: string;
}

export function withMount(container: Container, { name, mountPath, variable }: Mount): Container {
  const mounted = { ...container, volumeMounts: [...(container.volumeMounts ?? []), { name, mountPath }] };
  if (variable === undefined) return mounted;
  const others = container.env?.filter((entry) => entry.name !== variable) ?? [];
  // First, so that the container's own variables can refer to it.
  return { ...mounted, env: [{ name: variable, value: mountPath }, ...others] };
}

/** Keeps a variable's value, a command or an argument as typed: the kubelet expands `$(NAME)` and halves `$$`. */
export function literal(value: string): string {
  return value.replaceAll("$", () => "$$");
}

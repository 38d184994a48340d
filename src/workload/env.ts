/** Keeps a variable's value, a command or an argument as typed: the kubelet expands `$(NAME)` and halves `$$`. */
export function literal(value: string): string {
  return value.replaceAll("$", () => "$$");
}

const RESERVED = new Set(
  "as break const continue else false for function if import in let loop namespace null package return true var void while".split(
    " ",
  ),
);

/** A raw string, any other string, or the selection of a field. */
const TOKEN = /\br'[^']*'|\br"[^"]*"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(\.\??)([a-z]\w*)/g;

/** Before Kubernetes 1.32, a CRD's rule can reach a field named `function` only as `__function__`. */
export function escapeReservedFields(rule: string): string {
  return rule.replace(TOKEN, (token, dot: string | undefined, field: string | undefined) =>
    field !== undefined && RESERVED.has(field) ? `${dot}__${field}__` : token,
  );
}

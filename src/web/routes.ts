/** Every page. A browser test takes each of these through an outage, a lost right and an expired session. */
export const ROUTES = [
  "/",
  "/errands/:dialect/:namespace/:name",
  "/runs",
  "/runs/:dialect/:namespace/:name",
  "/approvals",
  "/history",
  "/calendar",
  "/policies/:name",
  "/graph",
  "/sets",
  "/sets/:name",
] as const;

export type Route = (typeof ROUTES)[number];

/** With the parts of the path that stand for its `:names`, in order. */
export function routeOf(pathname: string): { route: Route; values: string[] } | undefined {
  const parts = pathname.split("/").filter(Boolean);
  for (const route of ROUTES) {
    const pattern = route.split("/").filter(Boolean);
    const fits =
      pattern.length === parts.length && pattern.every((it, place) => it.startsWith(":") || it === parts[place]);
    if (fits) return { route, values: parts.filter((_part, place) => pattern[place]?.startsWith(":")) };
  }
  return undefined;
}

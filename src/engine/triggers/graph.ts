/** Walks of a graph whose nodes are the numbers from 0. Each is linear, and none recurses: a chain may be long. */

/** For each node, those that it points to. */
export type Edges = readonly (readonly number[])[];

export function reversed(edges: Edges): Edges {
  const back = edges.map((): number[] => []);
  for (const [from, targets] of edges.entries()) for (const to of targets) back[to]?.push(from);
  return back;
}

/** Takes each seed in turn, and groups it with all that it reaches and no earlier seed did. */
export function groupsOf(seeds: Iterable<number>, ...directions: readonly Edges[]): number[][] {
  const taken = new Uint8Array(directions[0]?.length ?? 0);
  const groups: number[][] = [];
  for (const seed of seeds) {
    if (taken[seed]) continue;
    taken[seed] = 1;
    const group = [seed];
    for (const node of group) {
      for (const edges of directions) {
        for (const next of edges[node] ?? []) {
          if (!taken[next]) group.push(next);
          taken[next] = 1;
        }
      }
    }
    groups.push(group);
  }
  return groups;
}

/**
 * Gives for any node a cycle that begins with it, if it is on one, at the cost of that cycle's length. All nodes of a
 * strongly connected component (Kosaraju's algorithm) share its shortest ways to and from one root. `back` is `edges`
 * reversed.
 */
export function cycleFinder(edges: Edges, back: Edges): (node: number) => number[] | undefined {
  const rootOf = new Int32Array(edges.length);
  const components = groupsOf(postorder(edges).reverse(), back);
  for (const component of components) for (const node of component) rootOf[node] = component[0] ?? node;
  const waysBy = (direction: Edges): Map<number, number> => {
    const reachedFrom = new Map<number, number>();
    const queue = components.flatMap(([root]) => root ?? []);
    for (const from of queue) {
      for (const to of direction[from] ?? []) {
        if (rootOf[to] !== rootOf[from] || reachedFrom.has(to)) continue;
        reachedFrom.set(to, from);
        queue.push(to);
      }
    }
    return reachedFrom;
  };
  const [next, previous] = [waysBy(back), waysBy(edges)];
  const toRoot = (node: number, steps: ReadonlyMap<number, number>): number[] => {
    const way: number[] = [];
    for (let at = steps.get(node); at !== undefined; at = at === rootOf[at] ? undefined : steps.get(at)) way.push(at);
    return way;
  };
  return (node) => {
    if (!next.has(node)) return undefined;
    if (edges[node]?.includes(node)) return [node];
    // The way out is left where it first meets the way home, so no node comes twice.
    const [out, home] = [toRoot(node, next), [node, ...toRoot(node, previous)]];
    const onWayHome = new Set(home);
    const turn = out.findIndex((each) => onWayHome.has(each));
    const rest = home.slice(1, home.indexOf(out[turn] ?? node) + 1).reverse();
    return [node, ...out.slice(0, turn), ...rest];
  };
}

function postorder(edges: Edges): number[] {
  const seen = new Uint8Array(edges.length);
  const order: number[] = [];
  for (const root of edges.keys()) {
    const path = seen[root] ? [] : [{ node: root, followed: 0 }];
    for (let step = path.at(-1); step; step = path.at(-1)) {
      seen[step.node] = 1;
      const next = edges[step.node]?.[step.followed++];
      if (next === undefined) {
        order.push(step.node);
        path.pop();
      } else if (!seen[next]) path.push({ node: next, followed: 0 });
    }
  }
  return order;
}

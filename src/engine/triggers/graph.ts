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

/** The strongly connected components that hold a cycle, by Kosaraju's algorithm. `back` is `edges` reversed. */
export function cyclesOf(edges: Edges, back: Edges): number[][] {
  return groupsOf(postorder(edges).reverse(), back).filter(
    ([first = 0, second]) => second !== undefined || edges[first]?.includes(first),
  );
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

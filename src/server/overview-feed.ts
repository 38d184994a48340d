/** The errands that a caller may see, as they change. */

import { SERVER_IS_CUT_OFF } from "../client/errors.js";
import { type DefinitionSummary, keyOf, type Ref } from "../client/types.js";
import type { Access } from "./access.js";
import type { EventFeed } from "./feeds.js";
import { waitsForApproval } from "./offers.js";
import type { OverviewMessage } from "./protocol.js";
import { maySeeSets } from "./sets.js";

export function overviewFeed(access: Access): EventFeed<OverviewMessage> {
  const { view, scope, shared } = access.backend;
  const visible = (refs: readonly Ref[]): Promise<Ref[]> => access.visible(refs, (ref) => ref);
  return async (send, gone) => {
    const shown = new Set<string>();
    const withApprovals = new Set<string>();
    // Changes gather here while a slow page reads, so it costs one entry for each errand at most.
    const touched = new Map<string, Ref>();
    let [due, rightsDue] = [true, true];
    let wake = (): void => {};
    const unsubscribe = view.subscribe((event) => {
      if (event.type === "changed") for (const ref of event.definitions) touched.set(keyOf(ref), ref);
      due = true;
      wake();
    });
    const recheck = (): void => {
      [due, rightsDue] = [true, true];
      wake();
    };
    const timer = shared && setInterval(recheck, shared.recheckMs);
    gone.addEventListener("abort", () => wake());

    /** A right that is given or taken away shows as an errand that comes or goes. */
    async function delta(mayRead: boolean): Promise<Omit<OverviewMessage, "scope" | "problem">> {
      const news = new Map(touched);
      const all = rightsDue ? view.refs().map((ref) => [keyOf(ref), ref] as const) : [];
      const asked = new Map([...all, ...news]);
      touched.clear();
      [due, rightsDue] = [false, false];
      const allowed = new Set((await visible(mayRead ? [...asked.values()] : [])).map(keyOf));
      const [changed, removed]: [DefinitionSummary[], Ref[]] = [[], []];
      let approvalsChanged: true | undefined;
      for (const [key, ref] of asked) {
        if (allowed.has(key) && shown.has(key) && !news.has(key)) continue;
        const summary = allowed.has(key) ? view.summary(ref) : undefined;
        const hadApprovals = withApprovals.delete(key);
        if (summary && view.storedRuns(ref).some(waitsForApproval)) withApprovals.add(key);
        if (hadApprovals || withApprovals.has(key)) approvalsChanged = true;
        if (summary) {
          changed.push(summary);
          shown.add(key);
        } else if (shown.delete(key)) removed.push(ref);
      }
      return { changed, removed, approvalsChanged };
    }

    try {
      let [lastScope, lastProblem]: (string | undefined)[] = [];
      while (!gone.aborted) {
        if (!due) await new Promise<void>((resolve) => (wake = resolve));
        const { forbidden, refusal } = view;
        const seesAll = await access.may("get", { dialect: "errand", namespace: "", name: "" });
        const now = {
          ...scope,
          forbidden,
          refusal: shared ? undefined : refusal,
          seesAll,
          seesSets: await maySeeSets(access),
          user: access.caller.name,
        };
        const isAnew = JSON.stringify(now) !== lastScope;
        if (isAnew) shown.clear();
        rightsDue ||= isAnew;
        const changes = await delta(now.refusal === undefined);
        const problem = shared && view.problem ? SERVER_IS_CUT_OFF : view.problem;
        // Even an empty message would tell when someone else's errand changes.
        if (!isAnew && changes.changed.length + changes.removed.length === 0 && problem === lastProblem) continue;
        [lastScope, lastProblem] = [JSON.stringify(now), problem];
        await send({ scope: isAnew ? now : undefined, ...changes, problem });
      }
    } finally {
      clearInterval(timer);
      unsubscribe();
    }
  };
}

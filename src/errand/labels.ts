/** The labels of an Errand that its runs and pods get too. */
import type { Errand } from "../api/errand/resources.js";
import type { Strings } from "../model/json.js";
import { DEPLOY_MARKS } from "./deploy-marks.js";

function labelsWhere({ metadata, spec }: Errand, isWanted: (key: string) => boolean): Strings | undefined {
  const named = Object.entries(metadata.labels ?? {}).filter(
    ([key]) => spec.propagateLabels?.includes(key) && isWanted(key),
  );
  return named.length > 0 ? Object.fromEntries(named) : undefined;
}

export function labelsForPods(errand: Errand): Strings | undefined {
  return labelsWhere(errand, () => true);
}

/** A run with a deploy tool's mark would pass for one that is kept in Git, and never be pruned. */
export function labelsForRuns(errand: Errand): Strings | undefined {
  return labelsWhere(errand, (key) => !DEPLOY_MARKS.includes(key));
}

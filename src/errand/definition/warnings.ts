/** Mistakes that do not stop an Errand from running, but keep it from doing what its author meant. */

import { type Errand, errands, hasTriggers } from "../../api/errand/resources.js";
import type { ErrandSpec } from "../../api/errand/spec.js";
import type { DefinitionView } from "../../dialects/contract/definitions.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { because, fieldError, type Reason } from "../../model/result.js";
import { missingWorkloads } from "../rollouts/after-rollout.js";
import { defaultOf } from "../run/parameters/resolve.js";
import { unclearSkips } from "../run/step-problems.js";
import { exceptedDays } from "./except.js";
import { cronJobWarnings } from "./taken-over.js";

/** Keeps the condition's message short, however much is wrong. */
const MAX_SHOWN = 5;

/** All that is wrong, under the reason of the first. */
export function warningOf(errand: Errand, view: DefinitionView, cluster: ClusterReader): Reason | undefined {
  const days = exceptedDays(errand, cluster);
  const all = [
    ...cronJobWarnings(errand, cluster),
    ...parametersWithoutValue(errand.spec),
    ...unclearSkips(errand.spec),
    ...missingUpstreams(errand, cluster),
    ...missingWorkloads(errand, cluster),
    ...(days.kind === "invalid" ? [days.why] : []),
    ...missingChannels(errand.spec, view),
    ...(view.standing.warning ? [view.standing.warning] : []),
  ];
  const more = all.length > MAX_SHOWN ? [`And ${all.length - MAX_SHOWN} more`] : [];
  const messages = [...all.slice(0, MAX_SHOWN).map(({ message }) => message), ...more];
  return all[0] && { reason: all[0].reason, message: messages.join(". ") };
}

export function parametersWithoutValue({ triggers, parameters = [] }: ErrandSpec): Reason[] {
  if (!hasTriggers(triggers)) return [];
  return parameters.flatMap((parameter, position) => {
    if (!parameter.required || defaultOf(parameter) !== "") return [];
    const error = fieldError(
      `spec.parameters[${position}]`,
      `${parameter.name} is required and has no default, so each run that a trigger starts will fail. Give it a default`,
    );
    return because("ParameterWithoutValue", error);
  });
}

function missingUpstreams({ metadata: { namespace }, spec }: Errand, cluster: ClusterReader): Reason[] {
  return (spec.triggers.after ?? []).flatMap(({ errand: name }, position) => {
    if (cluster.specs.get(errands, { namespace, name })) return [];
    const error = fieldError(
      `spec.triggers.after[${position}]`,
      `there is no Errand ${name} in this namespace. Create it, or correct the name`,
    );
    return because("UpstreamNotFound", error);
  });
}

function missingChannels({ notify = [] }: ErrandSpec, { channels }: DefinitionView): Reason[] {
  return notify.flatMap(({ channel }, position) => {
    if (channels.formatOf(channel)) return [];
    const error = fieldError(
      `spec.notify[${position}]`,
      `the operator has no channel ${channel}, so its notifications wait, for a day at most. Correct the name, or have it added`,
    );
    return because("ChannelNotFound", error);
  });
}

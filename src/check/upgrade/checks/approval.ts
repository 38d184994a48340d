import { type Errand, errandRuns, errands } from "../../../api/errand/resources.js";
import { series } from "../../../client/words.js";
import { mayFollow } from "../../../errand/definition/adapter.js";
import { isSecret } from "../../../errand/run/secret-parameters.js";
import { tasksOf } from "../../../errand/run/tasks.js";
import { podInputs, targetsOf } from "../../../errand/run/work.js";
import { isA } from "../../../kube/objects.js";
import { partsOf } from "../../../model/envelope.js";
import { inputLabel } from "../../../workload/inputs.js";
import { forKind } from "../upgrade-check.js";

export const restartNeedsItsWritersRight = forKind(errands, ({ spec }) =>
  tasksOf(spec)
    .filter(({ restart }) => restart)
    .map(
      ({ field }) =>
        `${field}.restart: the admission policy is now on by default. Give whoever applies this Errand the verb patch on these kinds of workload`,
    ),
);

/** The policy judges a request when it is made, so a run that has a status is past it. */
export const namesAreChecked = forKind(errandRuns, ({ spec, status }) => {
  if (status?.phase) return [];
  const on = "the admission policy is now on by default";
  return [
    spec.requestedBy && `spec.requestedBy: ${on}. Give the user name of whoever creates the run, or leave it out`,
    spec.overrideFreeze && `spec.overrideFreeze: ${on}. Give whoever creates the run the verb override on the Errand`,
  ].flatMap((finding) => finding || []);
});

export const approvalCoversInputs = forKind(errands, ({ spec }) => {
  const inputs = spec.approval
    ? podInputs(spec).filter(({ kind, unmounted }) => kind === "ConfigMap" && !unmounted)
    : [];
  if (inputs.length === 0) return [];
  const labels = series([...new Set(inputs.map(inputLabel))], "and");
  return [
    `spec.approval: it now covers ${labels}, and a change asks for approval again. Give approvers the verb get there`,
  ];
});

export const approvalCoversWrittenSecrets = forKind(errands, ({ metadata, spec }, { objects }) => {
  if (!spec.approval) return [];
  const writers = objects
    .filter((each) => isA(errands, each))
    .filter((each) => each.metadata.namespace === metadata.namespace && each.metadata.name !== metadata.name);
  const written = new Set(writers.flatMap((writer) => targetsOf(writer.spec).map(inputLabel)));
  const read = podInputs(spec).filter(({ kind, unmounted }) => kind === "Secret" && !unmounted);
  return [...new Set(read.map(inputLabel))]
    .filter((label) => written.has(label))
    .map(
      (label) =>
        `spec.approval: it now covers ${label}, which an errand writes, so each write asks for approval again. Approve after that errand has run`,
    );
});

export const requestersPassAlong = forKind(errands, (errand) =>
  errand.spec.approval && mayFollow(errand)
    ? [
        "spec.approval: whoever asks for a run that sets this errand off can no longer approve it, and a request without requestedBy fails it. Have another approver at hand",
      ]
    : [],
);

export const approvalNeedsRequester = forKind(errandRuns, ({ metadata, spec, status }, { objects }) => {
  const isRequest = (status?.cause?.type ?? "Manual") === "Manual";
  const isItsErrand = ({ metadata: { namespace, name } }: Errand): boolean =>
    namespace === metadata.namespace && name === spec.errand;
  const needsApproval = objects.some((each) => isA(errands, each) && isItsErrand(each) && each.spec.approval);
  return needsApproval && isRequest && !spec.requestedBy && !status?.startTime
    ? ["spec: a run that needs approval now fails without requestedBy. Ask with errand run, which fills it in"]
    : [];
});

export const secretParametersAreBound = forKind(errands, ({ spec: { parameters = [] } }) =>
  parameters.flatMap((parameter, place) =>
    isSecret(parameter)
      ? `spec.parameters[${place}]: a new run now fails if a client of release 1 sealed this value. Upgrade each command line and library that starts this errand`
      : [],
  ),
);

export const releasedEnvelope = forKind(errandRuns, ({ spec, status }) =>
  !status?.phase && Object.values(spec.sealedParameters ?? {}).some((each) => partsOf(each).sealedAt === undefined)
    ? ["spec.sealedParameters: these open only in a run that release 1 has seen. Ask with errand run instead"]
    : [],
);

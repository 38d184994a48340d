import { type Errand, errandRuns, errands } from "../../../api/errand/resources.js";
import { series } from "../../../client/words.js";
import { mayFollow } from "../../../errand/definition/adapter.js";
import { isSecret } from "../../../errand/run/secret-parameters.js";
import { podInputs, targetsOf } from "../../../errand/run/work.js";
import { isA } from "../../../kube/objects.js";
import { partsOf } from "../../../model/envelope.js";
import { fieldError } from "../../../model/result.js";
import { inputLabel } from "../../../workload/inputs.js";
import { forKind } from "../../manifest-kind.js";

const approvalCoversInputs = forKind(errands, ({ spec }) => {
  const inputs = spec.approval
    ? podInputs(spec).filter(({ kind, unmounted }) => kind === "ConfigMap" && !unmounted)
    : [];
  if (inputs.length === 0) return [];
  const labels = series([...new Set(inputs.map(inputLabel))], "and");
  return [
    fieldError(
      "spec.approval",
      `it now covers ${labels}, and a change asks for approval again. Give approvers the verb get there`,
    ),
  ];
});

const approvalCoversWrittenSecrets = forKind(errands, ({ metadata, spec }, { objects }) => {
  if (!spec.approval) return [];
  const writers = objects
    .filter((each) => isA(errands, each))
    .filter((each) => each.metadata.namespace === metadata.namespace && each.metadata.name !== metadata.name);
  const written = new Set(writers.flatMap((writer) => targetsOf(writer.spec).map(inputLabel)));
  const read = podInputs(spec).filter(({ kind, unmounted }) => kind === "Secret" && !unmounted);
  return [...new Set(read.map(inputLabel))]
    .filter((label) => written.has(label))
    .map((label) =>
      fieldError(
        "spec.approval",
        `it now covers ${label}, which an errand writes, so each write asks for approval again. Approve after that errand has run`,
      ),
    );
});

const requestersPassAlong = forKind(errands, (errand) =>
  errand.spec.approval && mayFollow(errand)
    ? [
        fieldError(
          "spec.approval",
          "whoever asks for a run that sets this errand off can no longer approve it, and a request without requestedBy fails it. Have another approver at hand",
        ),
      ]
    : [],
);

const approvalNeedsRequester = forKind(errandRuns, ({ metadata, spec, status }, { objects }) => {
  const isRequest = (status?.cause?.type ?? "Manual") === "Manual";
  const isItsErrand = ({ metadata: { namespace, name } }: Errand): boolean =>
    namespace === metadata.namespace && name === spec.errand;
  const needsApproval = objects.some((each) => isA(errands, each) && isItsErrand(each) && each.spec.approval);
  return needsApproval && isRequest && !spec.requestedBy && !status?.startTime
    ? [
        fieldError(
          "spec",
          "a run that needs approval now fails without requestedBy. Ask with errand run, which fills it in",
        ),
      ]
    : [];
});

const secretParametersAreBound = forKind(errands, ({ spec: { parameters = [] } }) =>
  parameters.flatMap((parameter, place) =>
    isSecret(parameter)
      ? fieldError(
          `spec.parameters[${place}]`,
          "a new run now fails if a client of release 1 sealed this value. Upgrade each command line and library that starts this errand",
        )
      : [],
  ),
);

const releasedEnvelope = forKind(errandRuns, ({ spec, status }) =>
  !status?.phase && Object.values(spec.sealedParameters ?? {}).some((each) => partsOf(each).sealedAt === undefined)
    ? [
        fieldError(
          "spec.sealedParameters",
          "these open only in a run that release 1 has seen. Ask with errand run instead",
        ),
      ]
    : [],
);

export const APPROVAL_CHECKS = [
  approvalCoversInputs,
  approvalCoversWrittenSecrets,
  requestersPassAlong,
  approvalNeedsRequester,
  secretParametersAreBound,
  releasedEnvelope,
];

import { errandPolicies } from "../../../api/errand/resources.js";
import { forKind } from "../upgrade-check.js";

/** The operator writes a status to each policy that it serves. That stays when policies are switched off again. */
export const dormantPolicy = forKind(errandPolicies, ({ status }) => [
  status?.conditions?.length
    ? "policies are now on by default. If you have switched them off, this one takes effect again, unless you delete it"
    : "policies are now on by default, so this one takes effect. Delete it if it is not meant to",
]);

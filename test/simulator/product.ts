/** All that the simulator takes from the product. No other file here imports from `src/`. */

export { cancelRun, prepareRerun, prepareResume, prepareRun, setSuspended } from "../../src/client/actions.js";
export { approveRun, proposalOf, rejectRun } from "../../src/client/approval.js";
export { planBackfill } from "../../src/client/backfill.js";
export { summarize } from "../../src/client/definitions.js";
export { DialectCache } from "../../src/client/dialect-cache.js";
export { UserError } from "../../src/client/errors.js";
export { explain, explainRun } from "../../src/client/explain.js";
export { findDefinition, findRun } from "../../src/client/find.js";
export { Policies } from "../../src/client/policies.js";
export { detailOfRun } from "../../src/client/runs.js";
export { skipsOf } from "../../src/client/slots.js";
export { progressOf } from "../../src/client/upstreams.js";
export { errandAdapter } from "../../src/errand/client/adapter.js";
export type { Api } from "../../src/kube/api.js";
export { Informer } from "../../src/kube/cache/informer.js";
export type { Clock } from "../../src/kube/clock.js";
export { ApiError, NetworkError } from "../../src/kube/errors.js";
export { runReplica } from "../../src/manager/replica.js";
export { openParameter } from "../../src/model/sealed-parameter.js";
export { loadCrds, loadDialects } from "../../src/registry.js";

/** All that the simulator takes from the product. No other file here imports from `src/`. */
export { loadCrds, loadDialects } from "../../src/dialects/index.js";
export type { Api } from "../../src/kube/api.js";
export type { Clock } from "../../src/kube/clock.js";
export { ApiError, NetworkError } from "../../src/kube/errors.js";
export { runReplica } from "../../src/manager/replica.js";

export { ApiError, Cluster, type Json } from "./cluster.js";
export { dashboardUrl } from "./dashboard.js";
export { errandImage, hostAddress, kubeconfig, onRealKubelet, sharedCluster } from "./environment.js";
export { loadImage } from "./images.js";
export { startLocalCluster } from "./local-cluster.js";
export {
  conditionOf,
  configMap,
  envFrom,
  errand,
  isFinished,
  secret,
  shell,
  shellImage,
  workload,
} from "./manifests.js";
export type { Namespace } from "./namespace.js";
export { Objects } from "./objects.js";
export { Operator } from "./operator.js";
export { outputOf, repositoryRoot, startErrand, startProcess } from "./process.js";
export { useOperator } from "./suite.js";
export { condaTool } from "./tools.js";
export { until } from "./until.js";

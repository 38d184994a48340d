import type { Json } from "../../support/cluster.js";
import type { Random } from "../random.js";
import type { Scheduler } from "../scheduler.js";
import { ApiServer } from "./api-server.js";
import { Controllers } from "./controllers.js";
import { Etcd } from "./etcd.js";
import { type Execution, Node } from "./node.js";
import { resourcesWith } from "./resources.js";

/** Kubernetes, as far as the operator can tell. */
export class Cluster {
  readonly server: ApiServer;
  private readonly controllers: Controllers;
  private readonly node: Node;

  constructor(
    crds: readonly Json[],
    scheduler: Scheduler,
    random: Random,
    onExecution: (execution: Execution) => void,
  ) {
    this.server = new ApiServer(new Etcd(resourcesWith(crds)), scheduler);
    this.controllers = new Controllers(this.server, scheduler, random.fork());
    this.node = new Node(this.server.as({ author: "node" }), scheduler, random.fork(), onExecution);
  }

  /** Returns a function that restores the backup, and restarts Kubernetes' own components. */
  backUp(): () => void {
    const restore = this.server.etcd.snapshot();
    return () => {
      restore();
      this.controllers.restart();
      this.node.restart();
    };
  }
}

/** Someone who works through the real client code, as the command line does. Each call is carried out at once. */
import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import type { Json } from "../support/cluster.js";
import { clientOf } from "./client.js";
import type { ApiServer } from "./cluster/api-server.js";
import * as product from "./product.js";
import { type Scheduler, timestamp } from "./scheduler.js";

/** The client takes its time and the names of its runs from the process. Gives a function that puts those back. */
export function simulateClientsOf(scheduler: Scheduler): () => void {
  const [{ now }, { randomBytes }] = [Date, crypto];
  const use = (clock: typeof now, bytes: Json): void => {
    Date.now = clock;
    crypto.randomBytes = bytes;
    syncBuiltinESMExports();
  };
  let drawn = 0;
  use(
    () => scheduler.now,
    (size: number) => crypto.createHash("shake256", { outputLength: size }).update(`${++drawn}`).digest(),
  );
  return () => use(now, randomBytes);
}

export class Person {
  private readonly cluster: Json;

  constructor(
    server: ApiServer,
    private readonly namespace: string,
    readonly name: string,
  ) {
    const wire = { send: async (_from: Json, _request: Json, carryOut: Json) => carryOut(server) };
    const list = async (kind: Json, options: Json) => server.list(kind, options);
    // Its one request of another kind is the review of itself, for the API server's time.
    const request = async () => ({ metadata: { creationTimestamp: timestamp(Date.now()) } });
    const client = { ...clientOf(wire as Json, undefined as Json), list, request };
    this.cluster = { client, adapters: [product.errandAdapter], user: name, signal: new AbortController().signal };
  }

  /** These three give the name of the run. */
  async run(errand: string, wishes: Json): Promise<string> {
    return submit(product.prepareRun(this.cluster, await this.errand(errand), { parameters: {}, ...wishes }));
  }

  async rerun(run: string, wishes: Json): Promise<string> {
    return submit(product.prepareRerun(this.cluster, await this.found(run), { parameters: {}, ...wishes }));
  }

  async resume(run: string, wishes: Json): Promise<string> {
    return submit(product.prepareResume(this.cluster, await this.found(run), { parameters: {}, ...wishes }));
  }

  /** What `errand backfill` prints before it makes any run. */
  async planBackfill(errand: string, range: Json): Promise<Json[]> {
    const facts = (await this.cache()).definition(this.at(errand));
    const skips = await product.skipsOf(
      this.cluster,
      await product.Policies.read(this.cluster),
      product.summarize(facts),
    );
    return product.planBackfill(facts, skips, range);
  }

  async proposal(run: string): Promise<Json> {
    return product.proposalOf(this.cluster, await this.found(run));
  }

  async approve(run: string, digest: string): Promise<void> {
    await product.approveRun(this.cluster, await this.found(run), digest);
  }

  async reject(run: string): Promise<void> {
    await product.rejectRun(this.cluster, await this.found(run));
  }

  async cancel(run: string): Promise<void> {
    await product.cancelRun(this.cluster, await this.found(run));
  }

  async suspend(errand: string, suspended: boolean): Promise<void> {
    await product.setSuspended(this.cluster, await this.errand(errand), suspended);
  }

  async whyRun(name: string): Promise<string> {
    const { adapter, run } = await this.found(name);
    const { last, now } = product.explainRun(product.detailOfRun(adapter, run), Date.now());
    return [...last, ...now].join(" ");
  }

  /** What `list`, `why` and `wait` say of an errand. */
  async told(errand: string): Promise<{ list: Json; why: Json; wait: Json }> {
    const cache = await this.cache();
    const facts = cache.definition(this.at(errand));
    const upstreams = cache.upstreamsOf(facts);
    const { last, now, next } = product.explain(facts, upstreams);
    const why = { last: last.join(" "), now: now.join(" "), next: next.join(" ") };
    return { list: product.summarize(facts), why, wait: product.progressOf(facts, upstreams) };
  }

  private at(name: string): Json {
    return { namespace: this.namespace, name };
  }

  private errand(name: string): Promise<Json> {
    return product.findDefinition(this.cluster, this.at(name));
  }

  private found(run: string): Promise<Json> {
    return product.findRun(this.cluster, this.at(run));
  }

  /** The client's own caches, filled by one list and with no watch. */
  private cache(): Promise<Json> {
    const { client, adapters } = this.cluster;
    return product.DialectCache.over(adapters[0], async (resource, options) => {
      const informer = new product.Informer(client, resource, options);
      for (const object of await client.list(resource, { namespace: this.namespace })) informer.observe(object);
      return informer;
    });
  }
}

async function submit(preparing: Promise<Json>): Promise<string> {
  const prepared = await preparing;
  await prepared.submit();
  return prepared.ref.name;
}

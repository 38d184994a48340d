/**
 * One namespace of Errands with no API server: the real engine and dialect write the statuses, and the real client reads
 * them. Each method is one write, so a test can stop between any two.
 */
import { EMPTY_CLUSTER, readerOver } from "../../src/client/cluster-reader.js";
import { summarize } from "../../src/client/definitions.js";
import { DialectCache } from "../../src/client/dialect-cache.js";
import { explain } from "../../src/client/explain.js";
import { progressOf } from "../../src/client/progress.js";
import { errandRuns, errands } from "../../src/dialects/errand/api.js";
import { errandAdapter } from "../../src/dialects/errand/cli/adapter.js";
import { errandSchema } from "../../src/dialects/errand/schema/crds.js";
import { definitionFactsOf, holdOf, triggerInputsOf } from "../../src/dialects/shared/definition-facts.js";
import { isRecorded } from "../../src/engine/triggers/absorb.js";
import { noteHandled } from "../../src/engine/triggers/cursors.js";
import { decideDefinition } from "../../src/engine/triggers/decide.js";
import { isNeedless } from "../../src/engine/triggers/due.js";
import { knownOnly } from "../../src/engine/triggers/revision.js";
import { Informer } from "../../src/kube/cache/informer.js";
import { sameJson } from "../../src/model/json.js";
import { shortHash } from "../../src/model/names.js";
import { isActive, isQueued } from "../../src/model/run.js";
import { formatSeconds } from "../../src/model/time.js";
import { definitionGauges } from "../../src/telemetry/instruments.js";
import type { Json } from "./cluster.js";

const { definitions, runs } = errandAdapter.dialect as Json;
const at = (name: string) => ({ namespace: "ns", name });

export class PaperCluster {
  /** The errand of each run that has started, in order. */
  readonly started: string[] = [];
  readonly channels = new Set<string>();
  /** The one value of each ConfigMap. */
  readonly #values = new Map<string, string>();
  readonly #informers = new Map<Json, Json>();
  readonly #standings = new Map<string, Json>();
  #client: Json;
  #version = 0;
  now = Date.UTC(2020, 0);

  static async open(): Promise<PaperCluster> {
    const cluster = new PaperCluster();
    cluster.#client = await DialectCache.over(errandAdapter as Json, async (resource, options) => {
      cluster.#informers.set(resource, new Informer(undefined as Json, resource, options));
      return cluster.#informers.get(resource);
    });
    return cluster;
  }

  get names(): string[] {
    return [...this.#informers.get(errands).all()].map(({ metadata }) => metadata.name);
  }

  get(name: string): Json {
    return this.#informers.get(errands).get(at(name));
  }

  apply(name: string, fields: Json): void {
    const { spec } = errandSchema.parse({ spec: { script: { runtime: "shell", source: "true" }, ...fields } });
    const stored = this.get(name);
    const generation = (stored?.metadata.generation ?? 0) + 1;
    this.#store(errands, { ...stored, metadata: { ...at(name), ...stored?.metadata, generation }, spec });
  }

  delete(name: string): void {
    this.#informers.get(errands).forget(this.get(name));
  }

  ask(name: string, parameters = {}): void {
    const { write } = errandAdapter.start(at(name), this.get(name), { parameters, suffix: `r${this.#version}` }).value;
    this.#store(errandRuns, write.manifest);
  }

  /** Makes the run that is due, and stores the status. False if that changes nothing. */
  reconcile(name: string): boolean {
    const errand = this.get(name);
    const decide = (memory?: Json): Json => {
      const cluster = this.#reader();
      const facts: Json = definitionFactsOf(definitions, errand, cluster, memory);
      const hold = () => holdOf(definitions, errand, cluster);
      return { ...decideDefinition(facts, { now: this.now, upSince: 0 }, hold), runs: facts.runs };
    };
    let decision = decide();
    if (decision.trigger) {
      this.#store(errandRuns, definitions.spawn(errand, decision.trigger).run.manifest);
      decision = decide(noteHandled(decision.memory, decision.trigger));
    }
    this.#standings.set(name, decision.standing);
    const status = definitions.render(errand, { ...decision, channels: this.channels }, this.#reader());
    if (sameJson(status, errand.status)) return false;
    this.#store(errands, { ...errand, status });
    return true;
  }

  /** Takes the next run out of the queue, if its errand and its upstreams let it. */
  start(name: string): boolean {
    const [errand, cluster, all] = [this.get(name), this.#reader(), this.#runsOf(name)];
    const isFree = (run: Json) => run.trigger.sequence === undefined || !holdOf(definitions, errand, cluster);
    const run = all.some(isActive) ? undefined : all.filter(isQueued).find(isFree);
    if (!run) return false;
    const facts: Json = definitionFactsOf(definitions, errand, cluster);
    const basis: Json = triggerInputsOf(definitions, errand, facts.definition, facts.memory, cluster);
    const time = this.#tick();
    const claim = { ticket: time.ticket, basis: { ...basis, revision: knownOnly(basis.revision) } };
    if (isNeedless(run, facts)) return this.#update(run, { phase: "Skipped", finish: time, claim });
    const { counts } = runs.freeze(run.object, run, cluster).value;
    this.started.push(name);
    return this.#update(run, { phase: "Running", start: { ...time, gates: [] }, claim: counts ? claim : undefined });
  }

  /** Ends the active run. With `value`, a success stores that in its errand's outputs. */
  finish(name: string, phase = "Succeeded", value?: string): boolean {
    const run = this.#runsOf(name).find(isActive);
    if (!run) return false;
    const targets = phase === "Succeeded" && value !== undefined ? (this.get(name).spec.outputs ?? []) : [];
    for (const { configMap } of targets) this.#values.set(configMap, value as string);
    const outputs = targets.map(({ configMap }: Json) => ({ kind: "ConfigMap", name: configMap, keys: ["v"] }));
    return this.#update(run, { phase, why: { reason: phase, message: phase }, outputs, finish: this.#tick() });
  }

  /** Deletes the finished runs that the errand has on record. */
  prune(name: string): void {
    const [memory, definition] = [definitions.memory(this.get(name)), definitions.read(this.get(name), EMPTY_CLUSTER)];
    for (const run of this.#runsOf(name)) {
      if (run.state.finish && isRecorded(memory, run, definition, this.now))
        this.#informers.get(errandRuns).forget(run.object);
    }
  }

  /** Goes on until nothing is left to do. Every run ends with `phase`. */
  settle(phase = "Succeeded"): void {
    const step = (name: string) => this.reconcile(name) || this.start(name) || this.finish(name, phase);
    for (let rounds = 0; this.names.filter(step).length > 0; rounds++) {
      if (rounds > 500) throw new Error("the cluster never comes to rest");
    }
  }

  /** What each interface says of an errand. */
  told(name: string): Json {
    const facts = this.#client.definition(at(name));
    const upstreams = this.#client.upstreamsOf(facts);
    const [errand, standing] = [this.get(name), this.#standings.get(name)];
    const gauges = standing ? definitionGauges(errand, definitions.memory(errand), standing) : [];
    const { last, now, next } = explain(facts, upstreams);
    return {
      conditions: Object.fromEntries((errand.status?.conditions ?? []).map((it: Json) => [it.type, it])),
      list: summarize(facts),
      why: { last: last.join(" "), now: now.join(" "), next: next.join(" ") },
      wait: progressOf(facts, upstreams),
      metrics: Object.fromEntries(gauges.map(({ instrument, value }) => [instrument.name, value])),
    };
  }

  #reader(): Json {
    const reader: Json = readerOver(this.#informers);
    const extract = (_resource: Json, { name }: Json, what: Json, argument: Json) =>
      this.#values.has(name)
        ? what.compute(
            { kind: "ConfigMap", metadata: at(name), data: { v: this.#values.get(name) } },
            argument,
            shortHash,
          )
        : undefined;
    return Object.assign(Object.defineProperty(reader, "now", { value: this.now }), {
      keyId: "key",
      digest: shortHash,
      extract: (resource: Json, address: Json, what: Json, argument: Json) =>
        what.name === "target" ? { stamps: [] } : extract(resource, address, what, argument),
    });
  }

  #runsOf(name: string): Json[] {
    return definitions.runs(this.get(name), this.#reader()).sort((a: Json, b: Json) => a.createdAt - b.createdAt);
  }

  #tick(): { at: number; ticket: number } {
    this.now += 2000;
    return { at: this.now, ticket: this.now };
  }

  #update(run: Json, change: Json): true {
    const status = runs.render(run.object, { ...run, state: { ...run.state, ...change } }, this.#reader());
    this.#store(errandRuns, { ...run.object, status });
    return true;
  }

  #store(resource: Json, object: Json): void {
    const resourceVersion = `${++this.#version}`;
    const first = { uid: `uid-${resourceVersion}`, generation: 1, creationTimestamp: formatSeconds(this.#tick().at) };
    const metadata = { ...first, ...object.metadata, resourceVersion };
    const { apiVersion, kind } = resource;
    this.#informers.get(resource).observe(JSON.parse(JSON.stringify({ ...object, apiVersion, kind, metadata })));
  }
}

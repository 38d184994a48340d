/** Stores the runs that a delivery asks for. */
import { randomBytes } from "node:crypto";
import { type Errand, errandRuns } from "../../api/errand/resources.js";
import { perform } from "../../client/actions.js";
import { orRefuse } from "../../client/errors.js";
import { keyOf, type Ref } from "../../client/types.js";
import { keyDigest } from "../../engine/triggers/request-keys.js";
import { startRun } from "../../errand/client/start.js";
import { roomIn, whyUnavailable } from "../../errand/webhook/admission.js";
import type { Item, RunRequest } from "../../errand/webhook/items.js";
import { hasStatus, messageOf } from "../../kube/errors.js";
import { own } from "../../model/json.js";
import { statusMemory } from "../../model/stored/status.js";
import { SECOND } from "../../model/time.js";
import type { Write } from "../../model/write.js";
import type { Backend } from "../backend.js";

export interface ItemAnswer {
  readonly result: "Started" | "Duplicate" | "Ignored" | "Invalid" | "Conflict" | "QueueFull" | "Unavailable";
  readonly run?: string;
  readonly reason?: string;
}

export interface Origin {
  readonly user: string;
  readonly note?: string;
}

/** A run that the watch has not shown by then no longer takes a place in the queue. */
const UNSEEN_MS = 30 * SECOND;
const QUEUE_FULL: ItemAnswer = {
  result: "QueueFull",
  reason: "the errand has no room for another run. Send it again later, or raise concurrency.maxQueued",
};

export class RunStarter {
  /** The runs that this replica has asked for and its cache may lack, by `keyOf`, each with that of its errand. */
  readonly #unseen = new Map<string, { readonly run: Ref; readonly errand: string }>();

  constructor(private readonly backend: Backend) {
    backend.view.subscribe((event) => {
      if (event.type === "changed") for (const run of event.runs) this.#unseen.delete(keyOf(run));
    });
  }

  /** One item after another, so that their runs queue in the order of the list. */
  async start(errand: Errand, items: readonly Item[], origin: Origin): Promise<ItemAnswer[]> {
    const answers: ItemAnswer[] = [];
    let outage: ItemAnswer | undefined;
    for (const item of items) {
      if (item.kind !== "run") {
        answers.push({ result: item.kind === "ignored" ? "Ignored" : "Invalid", reason: item.reason });
        continue;
      }
      // Without keys, the sender's next try would repeat the items that did fit. So all fit if the first did.
      const fits = item.key === undefined && answers.some(({ result }) => result === "Started");
      const answer = outage ?? (await this.#startOne(errand, item, origin, fits).catch((error) => this.#failed(error)));
      if (answer.result === "Unavailable" && !whyUnavailable(errand, Date.now())) outage = answer;
      if (answer.result === "QueueFull" && item.key === undefined) outage = answer;
      answers.push(answer);
    }
    return answers;
  }

  async #startOne(errand: Errand, item: RunRequest, { user, note }: Origin, fits: boolean): Promise<ItemAnswer> {
    const { namespace, name } = errand.metadata;
    const key = item.key && `${user}:${item.key}`;
    const [, first] = (key && own(statusMemory.decodeOrSkip(errand)?.keys, keyDigest(key))) || [];
    if (first) return { result: "Duplicate", run: first };
    const request = {
      parameters: item.parameters,
      key,
      note,
      requestedBy: user,
      suffix: randomBytes(4).toString("hex"),
    };
    const { run: runName, write } = orRefuse(startRun({ namespace, name }, errand, request));
    const [owner, run] = [
      { dialect: "errand", namespace, name },
      { dialect: "errand", namespace, name: runName },
    ];
    const runs = this.backend.view.storedRuns(owner);
    if (key && runs.some((each) => each.key === key && each.name === runName))
      return { result: "Duplicate", run: runName };

    const reason = whyUnavailable(errand, Date.now());
    if (reason) return { result: "Unavailable", reason };
    // Nothing is awaited between counting the places and taking one.
    const isUnderWay = this.#unseen.has(keyOf(run));
    if (!fits && !isUnderWay && roomIn(errand.spec, runs, this.#countUnseen(owner), Date.now()) <= 0) return QUEUE_FULL;
    this.#unseen.set(keyOf(run), { run, errand: keyOf(owner) });
    setTimeout(() => this.#unseen.delete(keyOf(run)), UNSEEN_MS).unref();
    try {
      return await this.#create(write, run, key);
    } catch (error) {
      this.#unseen.delete(keyOf(run));
      throw error;
    }
  }

  #countUnseen(errand: Ref): number {
    const wanted = keyOf(errand);
    return [...this.#unseen.values()].filter((each) => each.errand === wanted && !this.backend.view.run(each.run))
      .length;
  }

  /** The first item with a key decides the parameters: an alert's annotations change while it fires. */
  async #create(write: Write, run: Ref, key: string | undefined): Promise<ItemAnswer> {
    const { client } = this.backend.cluster;
    try {
      await perform(client, write, { strict: true });
      return { result: "Started", run: run.name };
    } catch (error) {
      const holder = key && hasStatus(error, 409) ? await client.get(errandRuns, run) : undefined;
      if (!holder) throw error;
      if (holder.spec.key === key) return { result: "Duplicate", run: run.name };
      return { result: "Conflict", reason: `someone else has made a run named ${run.name}. Delete it` };
    }
  }

  #failed(error: unknown): ItemAnswer {
    if (hasStatus(error, 400, 413, 422)) return { result: "Invalid", reason: messageOf(error) };
    this.backend.onFault?.(error);
    return { result: "Unavailable", reason: "the cluster did not store the run. The server's log says why" };
  }
}

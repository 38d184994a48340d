import type { Contender } from "../engine/gates.js";
import type { Unstored } from "../engine/launch.js";
import { finish } from "../engine/progress.js";
import type { CallOptions } from "../kube/api.js";
import type { KubeObject } from "../kube/objects.js";
import { post } from "../model/outbox.js";
import type { Controls } from "../model/plan.js";
import type { Ending, Run, RunState } from "../model/run.js";
import type { Context } from "./context.js";
import type { Entry } from "./lines.js";

/** A run during one reconcile. It follows each write, so `object` and `run` are always what is stored. */
export class OpenRun {
  readonly context: Context;
  readonly controls: Controls;
  #object: KubeObject;
  #run: Run;

  private constructor(context: Context, object: KubeObject, run: Run, controls: Controls) {
    this.context = context;
    this.controls = controls;
    this.#object = object;
    this.#run = run;
  }

  static open(context: Context, object: KubeObject): Promise<OpenRun | undefined> {
    const { runs } = context.dialect;
    return context.session.ask((world) => {
      const run = runs.read(object, world);
      return run && new OpenRun(context, object, run, runs.controls(object, run, world));
    });
  }

  get object(): KubeObject {
    return this.#object;
  }

  get run(): Run {
    return this.#run;
  }

  get deleted(): boolean {
    return this.#object.metadata.deletionTimestamp !== undefined;
  }

  /** The first version of the object that we saw, which orders runs as the API server received them. */
  get arrival(): number {
    const entry = this.context.lines.entry(this.context.id);
    return this.#run.state.arrival ?? entry?.arrival ?? Number(this.#object.metadata.resourceVersion);
  }

  get unstored(): Unstored {
    return this.context.launches.of(this.context.id);
  }

  noteLaunch(attemptName: string, uid: string): void {
    this.context.launches.note(this.context.id, attemptName, { uid, at: this.context.clock.now() });
  }

  /** Takes or updates its place at its gates. */
  line(state: Contender["state"], reserved?: Entry["reserved"]): Entry {
    const {
      name,
      createdAt,
      state: { start },
    } = this.#run;
    const { uid, namespace } = this.#object.metadata;
    const { gates, tieBreak } = this.controls;
    const {
      arrival,
      context: { id, lines },
    } = this;
    const keys = start?.gates ?? gates.map(({ key }) => key);
    return lines.place({
      id,
      uid,
      namespace,
      name,
      arrival,
      rank: [createdAt, tieBreak ?? arrival],
      gates,
      keys,
      state,
      reserved,
    });
  }

  async store(state: RunState, options?: CallOptions): Promise<void> {
    const { dialect, session, writer, recorder, observer, postman, launches, id } = this.context;
    const [before, after] = [this.#run, { ...this.#run, state }];
    const status = await session.ask((world) => {
      const news = dialect.runs.announce?.(this.#object, before, after, world) ?? [];
      return post(dialect.runs.render(this.#object, after, world), this.#object, news, world.now);
    });
    const object = await writer.setStatus(dialect.runs.resource, this.#object, status, options);
    const written = object !== this.#object;
    this.#object = object;
    this.#run = after;
    launches.settle(id, state);
    if (!written) return;
    recorder.record(object, dialect.runs.notices(object, before, after));
    postman.send(this.context, object);
    observer.runChanged({ dialect, object, before, after });
  }

  async finish(state: RunState, ending: Ending): Promise<void> {
    await this.adopt();
    await this.store(finish(state, ending, this.context.clock.now(), this.context.tickets.next()));
    this.context.lines.leave(this.context.id);
  }

  /** Gives a run that someone else made its finalizer and owner. It needs them before it finishes. */
  async adopt(options?: CallOptions): Promise<void> {
    const { dialect, session, writer } = this.context;
    const { resource, finalizer } = dialect.runs;
    if (this.deleted) return;
    const { finalizers = [], resourceVersion } = this.#object.metadata;
    const lacking = await session.ask((world) => dialect.runs.adopt?.(this.#object, world));
    const unguarded = finalizer && !finalizers.includes(finalizer.name);
    if (!lacking && !unguarded) return;
    const metadata = { ...lacking, ...(unguarded && { finalizers: [...finalizers, finalizer.name] }), resourceVersion };
    this.#object = await writer.patch(resource, this.#object.metadata, { metadata }, options);
  }
}

/** Draws an Errand from the whole native API, and edits it as its author would. */
import type { Json } from "../../support/cluster.js";
import { configMap, errand } from "../../support/manifests.js";
import { DEPLOYMENTS } from "../cluster/resources.js";
import { SECOND, timestamp } from "../scheduler.js";
import type { Tenant } from "../tenant.js";
import { type Callee, type Draft, type Frame, isHandler, manifestOf, rewrite, someWork } from "./steps.js";

export const SLOT_MS = 10 * SECOND;
const DAY_SECONDS = 24 * 3600;

export class DrawnErrand {
  readonly drafts: Draft[];
  /** The slots of its schedule. */
  readonly slots: number[] = [];
  readonly spec: Json;
  /** It has the secret parameter TOKEN. */
  readonly hasSecret: boolean;
  private readonly frame: Frame;
  private keys = 1;
  private edits = 0;

  constructor(
    private readonly tenant: Tenant,
    readonly name: string,
    earlier: readonly DrawnErrand[],
    private readonly labels: Json,
  ) {
    const { random } = tenant;
    const upstream = earlier.at(-1);
    const maybe = <T>(chance: number, value: T): T | undefined => (random.chance(chance) ? value : undefined);
    const concurrency = {
      policy: random.pick(["Queue", "Queue", "Queue", "Queue", "Skip", "Replace", "Allow"]),
      limit: random.pick([1, 1, 1, 2]),
      maxQueued: random.pick([2, 6]),
      locks: maybe(0.25, ["ledger"]),
    };
    const [run, attempt] = [random.pick(["4s", "12s"]), "2s"];
    const timeouts = {
      ...random.pick([{}, {}, {}, { run }, { attempt }, { run, attempt }, { run, attempt }]),
      queued: maybe(0.15, "15s"),
    };
    const isSerial = concurrency.limit === 1 && concurrency.policy !== "Allow";
    const hasParameters = random.chance(0.5);
    this.hasSecret = hasParameters && random.chance(0.5);
    const callees = earlier.map(({ callee }) => callee);
    this.frame = { name, hasParameters, hasSecret: this.hasSecret, isSerial, timeouts, callees };
    this.drafts = someWork(random, this.frame);
    const isOneJob = this.drafts[0].form === "job";
    // A restart has no pod that would read the ConfigMap.
    const also = this.drafts[0].form === "restart" ? [{ configMap: name }] : undefined;
    this.spec = {
      concurrency,
      timeouts,
      triggers: {
        once: maybe(0.3, { key: "v1" }),
        onChange: maybe(0.35, { debounce: random.pick(["0s", "1s"]), also }),
        schedule: random.chance(0.5) ? this.someSchedule() : undefined,
        after: upstream && maybe(0.6, [{ errand: upstream.name }]),
        afterRollout: maybe(0.25, [{ kind: DEPLOYMENTS.kind, name }]),
      },
      parameters: this.frame.hasParameters ? this.someParameters() : undefined,
      retry: isOneJob ? undefined : this.someRetry(),
      warnAfter: maybe(0.15, "2s"),
      history: { succeeded: random.pick([0, 3]), failed: random.pick([1, 3, 3]), skipped: 0 },
      approval: maybe(0.3, { count: random.pick([1, 1, 2]), expiresAfter: random.pick(["20s", "60s"]) }),
      workspace:
        this.drafts[0].form === "restart"
          ? undefined
          : maybe(0.3, { size: "1Gi", accessMode: maybe(0.3, "ReadWriteMany") }),
    };
  }

  /** Makes it, after what it reads, restarts and follows. */
  create(): void {
    this.changeInput();
    if (this.drafts.some(({ form }) => form === "restart")) this.deploy(`${this.name}-app`);
    if (this.spec.triggers.afterRollout) this.deploy(this.name);
    for (const draft of this.drafts) this.tenant.tell(`${this.name} has ${JSON.stringify(summaryOf(draft))}`);
    this.apply(JSON.stringify(this.spec));
  }

  /** A value never repeats, since a change that is undone need not be noticed. */
  changeInput(): void {
    this.tenant.apply(configMap(this.name, { value: `<input ${this.tenant.next()}>` }));
  }

  deploy(name: string): void {
    const labels = { app: name };
    const template = { metadata: { labels, annotations: { release: `${this.tenant.next()}` } }, spec: {} };
    this.tenant.apply({
      ...DEPLOYMENTS,
      metadata: { name },
      spec: { replicas: 1, selector: { matchLabels: labels }, template },
    });
  }

  /** Rewrites one step, which mends it more often than not, or else a parameter's default. */
  edit(): void {
    const { random } = this.tenant;
    const broken = this.drafts.filter(({ task }) => task.failureRate);
    const draft = random.pick(random.chance(0.6) && broken.length > 0 ? broken : this.drafts);
    if (this.spec.parameters && random.chance(0.15)) this.spec.parameters = this.someParameters();
    else rewrite(draft, random, this.frame, this.tenant.next(), random.pick([0, 0, 0.5, 1]));
    this.apply(JSON.stringify(summaryOf(draft)));
  }

  /** Moves its `once` on to a new key, or back. */
  changeKey(): void {
    const { random } = this.tenant;
    this.spec.triggers.once.key = `v${random.chance(0.8) ? ++this.keys : random.between(1, this.keys)}`;
    this.apply(`key ${this.spec.triggers.once.key}`);
  }

  /** What its author would give as `--redo`, who knows what the handlers take back. */
  get undone(): string[] {
    return [...new Set(this.drafts.filter(isHandler).flatMap(({ task }) => task.takesBack ?? []))];
  }

  /** What the author of a caller must know of it. */
  get callee(): Callee {
    const { name, frame, spec, drafts } = this;
    const waits = ({ fields, call }: Draft): boolean =>
      fields.approval || frame.callees.some((callee) => callee.name === call?.name && callee.needsApproval);
    const result = drafts[0].form === "pod" && !drafts[0].fields.allowFailure ? `BY_${name}` : undefined;
    return { ...frame, needsApproval: Boolean(spec.approval) || drafts.some(waits), result };
  }

  private apply(what: string): void {
    const { tenant, name, spec, drafts, labels } = this;
    const steps = drafts.map(manifestOf);
    const { suspend } = tenant.get(errand(name, {}), name)?.spec.triggers ?? {};
    // It tells the model which edit a run started on, and is too long to pass.
    const pending = `${DAY_SECONDS + ++this.edits}s`;
    const work = drafts[0].name ? { steps } : steps[0];
    const manifest = errand(name, {
      ...spec,
      ...work,
      triggers: { ...spec.triggers, suspend },
      timeouts: { ...spec.timeouts, pending },
    });
    tenant.tell(`apply ${name}: ${what}`);
    tenant.apply({ ...manifest, metadata: { name, labels } });
  }

  private someRetry(): Json {
    const { random } = this.tenant;
    const maxAttempts = random.pick([1, 1, 1, 2, 2, 3]);
    const codes = random.pick([{}, { exceptExitCodes: [3, 137] }, maxAttempts > 1 ? { onExitCodes: [3] } : {}]);
    return {
      maxAttempts,
      delay: random.pick(["0s", "1s"]),
      ...random.pick([{}, { backoff: 3, maxDelay: "2s" }]),
      ...codes,
      outOfMemory: maxAttempts > 1 && random.chance(0.6) ? { max: "200Mi" } : undefined,
      disruptions: random.pick([undefined, 1]),
    };
  }

  private someParameters(): Json[] {
    const { random } = this.tenant;
    return [
      { name: "WANTED", default: random.pick(["true", "true", "false"]) },
      { name: "LIST", pattern: "(?s).*", default: "x\ny" },
      { name: "TARGET", pattern: ".*", default: `usual-${this.tenant.next()}` },
      ...(this.hasSecret ? [{ name: "TOKEN", type: "secret" }] : []),
    ];
  }

  private someSchedule(): Json {
    const { tenant, slots } = this;
    const { random } = tenant;
    const first = (Math.ceil(tenant.now / SLOT_MS) + 1) * SLOT_MS;
    slots.push(...Array.from({ length: random.between(3, 10) }, (_, place) => first + place * SLOT_MS));
    tenant.busyUntil = Math.max(tenant.busyUntil, ...slots);
    return {
      cron: [`*/${SLOT_MS / SECOND} * * * * *`],
      notBefore: timestamp(first),
      notAfter: timestamp(Math.max(...slots)),
      catchUp: { limit: random.pick([0, 1, 3]) },
      except: random.chance(0.05) ? { dates: [timestamp(first).slice(0, 10)] } : undefined,
    };
  }
}

function summaryOf({ name, form, runtime, tag, fields, task, reads, call, declares, isHeld }: Draft): Json {
  return {
    ...task,
    name,
    form,
    runtime,
    tag,
    ...fields,
    reads,
    call,
    declares: declares || undefined,
    isHeld: isHeld || undefined,
  };
}

/** What one caller may see and do. Routes find things only through it, so what it hides is hidden everywhere. */

import { errands } from "../api/errand/resources.js";
import type { Cluster } from "../client/cluster.js";
import { NotFound, SERVER_IS_CUT_OFF, UserError } from "../client/errors.js";
import {
  type FoundDefinition,
  type FoundRun,
  findDefinition,
  findRun,
  getDefinition,
  getRun,
  type Name,
  refTo,
} from "../client/find.js";
import type { Ref, RunDetail } from "../client/types.js";
import type { View } from "../client/view.js";
import { isDnsLabel, startsObjectName } from "../model/names.js";
import type { Backend } from "./backend.js";
import type { Caller, Verb } from "./caller.js";
import { HttpError } from "./refusal.js";

/** `errand` is what the caller says that the run belongs to. */
export type RunName = Name & { readonly errand?: string };

/** It does not exist, or the caller may not see it, and to say which would tell them what exists. */
export class NotVisible extends NotFound {}

const WRITES: readonly Verb[] = ["start", "cancel", "approve", "override"];

/** A run's definition. If it has none, the name is empty: that asks for the right to all of its kind in the namespace. */
export function ownerOf({ dialect, namespace, definition = "" }: Ref & { readonly definition?: string }): Ref {
  return { dialect, namespace, name: definition };
}

export function ownerOfFound({ adapter, run }: FoundRun): Ref {
  return refTo(adapter, { namespace: run.object.metadata.namespace, name: run.definition ?? "" });
}

export class Access {
  /** What it writes is in the caller's name. */
  readonly cluster: Cluster;

  constructor(
    readonly backend: Backend,
    readonly caller: Caller,
  ) {
    this.cluster = { ...backend.cluster, user: caller.name };
  }

  /** What the server has cached. It is not given out once the cluster has withdrawn the right to read it. */
  get view(): View {
    const { view, shared } = this.backend;
    if (view.refusal !== undefined) throw new HttpError(shared ? 503 : 403, view.refusal);
    return view;
  }

  /** Why the view lacks a definition that the caller may get. */
  absenceOf(ref: Ref): Error {
    const { view, cluster } = this;
    const kind = cluster.adapters.find(({ dialect }) => dialect.name === ref.dialect)?.definitions.kind ?? "";
    if (view.forbidden.includes(kind))
      return new HttpError(403, `${kind} objects may not be listed. Ask an administrator`);
    return view.problem ? new HttpError(503, this.backend.shared ? SERVER_IS_CUT_OFF : view.problem) : noErrand(ref);
  }

  /** An empty name or namespace stands for all. */
  async may(verb: Verb, owner: Ref): Promise<boolean> {
    return (await this.denial(verb, owner)) === undefined;
  }

  /** Why the caller may not, as a clause. */
  async denial(verb: Verb, { dialect, namespace, name }: Ref): Promise<string | undefined> {
    if (!this.backend.shared) return undefined;
    const resource = this.cluster.adapters.find((it) => it.dialect.name === dialect)?.definitions;
    if (!resource) return "this server does not serve that dialect";
    if (WRITES.includes(verb) && resource !== errands) return `through this server, a ${resource.kind} is read-only`;
    const target = { resource, namespace: namespace || undefined, name: name || undefined };
    if (await this.caller.may(verb, target)) return undefined;
    return `you lack the verb ${verb} on ${resource.kind} ${name} in namespace ${namespace}. Ask an administrator`;
  }

  async require(verb: Verb, owner: Ref): Promise<void> {
    const why = await this.denial(verb, owner);
    if (why) throw new HttpError(403, why);
  }

  /** The items whose owner the caller may get. It asks for the cluster and the namespace before each name. */
  async visible<T>(items: readonly T[], ownerOfItem: (item: T) => Ref): Promise<T[]> {
    if (!this.backend.shared) return [...items];
    const answers = new Map<string, Promise<boolean>>();
    const sees = (dialect: string, namespace: string, name: string): Promise<boolean> => {
      const key = `${dialect}/${namespace}/${name}`;
      const ask = async (): Promise<boolean> =>
        (namespace !== "" && (await sees(dialect, name ? namespace : "", ""))) ||
        this.may("get", { dialect, namespace, name });
      const answer = answers.get(key) ?? ask();
      answers.set(key, answer);
      return answer;
    };
    const seen = await Promise.all(items.map(ownerOfItem).map((it) => sees(it.dialect, it.namespace, it.name)));
    return items.filter((_item, position) => seen[position]);
  }

  /** Refuses a namespace that is not served, and names that are none. */
  within<T extends Name>(at: T): T {
    const { scope, shared } = this.backend;
    const { namespace, name } = at;
    if (!isDnsLabel(namespace)) throw new UserError("the address has no valid namespace");
    if (shared && !startsObjectName(name)) throw new UserError("the address has no valid name");
    if (shared?.namespaces && !shared.namespaces.includes(namespace))
      throw new NotFound(`this server does not serve namespace "${namespace}"`);
    if (namespace === (scope.namespace ?? namespace)) return at;
    throw new NotFound(`this dashboard shows only namespace "${scope.namespace}". Start it with -n ${namespace} or -A`);
  }

  async definition(ref: Ref, verb: Verb): Promise<FoundDefinition> {
    await this.require(verb, this.within(ref));
    // The usual message would suggest other names.
    const found = await (this.backend.shared ? getDefinition : findDefinition)(this.cluster, ref);
    return found ?? Promise.reject(noErrand(ref));
  }

  /** A run that the caller may not see gets the same answer as one that does not exist. */
  async run(at: RunName, verb: Verb): Promise<FoundRun> {
    const { namespace, name, dialect = "errand", errand } = this.within(at);
    if (errand) await this.require("get", { dialect, namespace, name: errand });
    const absence = async (): Promise<NotFound> =>
      errand || (await this.may("get", { dialect, namespace, name: "" }))
        ? new NotFound(`no run "${name}"${errand ? ` of ${errand}` : ""} in namespace "${namespace}"`)
        : new NotVisible(`no run "${name}" in namespace "${namespace}" that you may see`);
    const found = await (this.backend.shared ? getRun : findRun)(this.cluster, at).catch((error: unknown) =>
      this.backend.shared && error instanceof UserError ? undefined : Promise.reject(error),
    );
    if (!found) throw await absence();
    const owner = ownerOfFound(found);
    const why = await this.denial(verb, owner);
    if (!why) return found;
    throw (await this.may("get", owner)) ? new HttpError(403, why) : await absence();
  }

  /** An approver sees what will run, so they must also be able to get it. */
  async runToApprove(at: Name): Promise<FoundRun> {
    const found = await this.run(at, "get");
    await this.require("approve", ownerOfFound(found));
    return found;
  }

  /** Without the verb `logs`, the attempts' log tails are left out. */
  async shown(run: RunDetail): Promise<RunDetail> {
    return (await this.may("logs", ownerOf(run))) ? run : withoutLogs(run);
  }
}

export function withoutLogs(run: RunDetail): RunDetail {
  return { ...run, attempts: run.attempts.map((attempt) => ({ ...attempt, logTail: undefined })) };
}

export function noErrand({ namespace, name }: Name): NotFound {
  return new NotFound(`no errand "${name}" in namespace "${namespace}"`);
}

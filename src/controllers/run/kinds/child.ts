/** Looks at the children of a run's steps, and creates them. */

import type { Caller } from "../../../engine/run/decision.js";
import type { ChildCall, ChildFacts, ChildSighting } from "../../../engine/run/kinds/child.js";
import type { StepReplies } from "../../../engine/run/kinds/index.js";
import type { CreateRefusal } from "../../../engine/run/progress.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import type { Pipeline } from "../../../model/pipeline.js";
import type { Attempt } from "../../../model/run.js";
import { parameterUnreadable, sealParameter } from "../../../model/sealed-parameter.js";
import type { Signals } from "../../../runtime/calls.js";
import { settleAll } from "../../../runtime/calls.js";
import { nameTaken, refusalOf } from "../../../runtime/refusals.js";
import type { ReconcileContext } from "../../context.js";
import { makeCopies } from "../input-copies.js";

export function observeChildren(
  { dialect: { runs } }: ReconcileContext,
  { object, run }: Caller,
  { steps }: Pipeline,
  cluster: ClusterReader,
): ChildFacts {
  const children = new Map<string, ChildSighting>();
  for (const { name, plan } of steps) {
    if (plan.kind !== "Child" || !runs.children) continue;
    for (const attempt of run.state.steps.find((step) => step.name === name)?.attempts ?? [])
      if (attempt.endedAt === undefined) children.set(attempt.name, runs.children.look(object, attempt, plan, cluster));
  }
  return { children };
}

/** An absence that ends an attempt has to be confirmed. */
export function missesChild({ run, children }: Caller & ChildFacts): boolean {
  const isMissed = ({ name, uid }: Attempt): boolean =>
    uid !== undefined && children?.has(name) === true && !children.get(name)?.child;
  return Boolean(children?.size) && run.state.steps.some(({ attempts }) => attempts.some(isMissed));
}

export async function createChildren(
  context: ReconcileContext,
  caller: Caller,
  call: ChildCall,
  signals: Signals,
): Promise<StepReplies | undefined> {
  // A child takes long, and the later steps' inputs could change meanwhile. A refusal is theirs to report.
  await makeCopies(context, caller.object, caller.run, signals);
  const { pacer } = context.cache;
  const refused = new Map<string, CreateRefusal>();
  await settleAll(
    call.attempts.map(async (attempt) => {
      const refusal = await pacer.run(caller.object.metadata.namespace, () =>
        createChild(context, caller, attempt, call, signals),
      );
      if (refusal) refused.set(attempt.name, refusal);
    }),
  ).catch((error: unknown) => {
    if (!signals.queueSignal.aborted) throw error;
  });
  return refused.size > 0 ? { createsRefused: refused } : undefined;
}

async function createChild(
  { dialect, reader, writer, keys, clock, observer }: ReconcileContext,
  { object, run }: Caller,
  attempt: Attempt,
  { plan }: ChildCall,
  signals: Signals,
): Promise<CreateRefusal | undefined> {
  const { children, resource } = dialect.runs;
  if (!children) throw new Error(`the dialect ${dialect.name} plans children that it cannot make`);
  const cached = await reader.ask((cluster) => children.request(object, run, attempt, cluster));
  const request =
    cached.kind === "ok" ? cached : await reader.confirm((cluster) => children.request(object, run, attempt, cluster));
  if (request.kind === "invalid") return { ...request.why, final: true };
  const sealed: [string, string][] = [];
  for (const { envelope, from, to } of request.value.secrets) {
    const value = await keys.openParameter(envelope, from);
    if (value === undefined) return { ...parameterUnreadable(from.name), final: true };
    sealed.push([to.name, await sealParameter(value, keys.publicKey, to, clock.now())]);
  }
  const manifest = request.value.manifestOf(
    Object.fromEntries(sealed),
    observer.traceparent(dialect, object, run, attempt),
  );
  try {
    const made = await writer.ensure(resource, manifest, signals);
    const { child } = await reader.ask((cluster) => children.look(object, attempt, plan, cluster));
    return made.created || child ? undefined : nameTaken(made.object);
  } catch (error) {
    return refusalOf(resource, error);
  }
}

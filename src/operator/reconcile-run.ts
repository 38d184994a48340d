import type { KubeObject } from "../kube/objects.js";
import type { Instant } from "../model/time.js";
import type { Context } from "./context.js";
import { OpenRun } from "./open-run.js";
import { reconcileFinished } from "./run-finished.js";
import { reconcileQueued } from "./run-queued.js";
import { proceed } from "./run-started.js";

export async function reconcileRun(context: Context, object: KubeObject): Promise<Instant | undefined> {
  const open = await OpenRun.open(context, object);
  if (!open) return undefined;
  const { state } = open.run;
  if (!state.finish) return state.start ? proceed(open, state) : reconcileQueued(open);
  context.lines.leave(context.id);
  context.launches.drop(context.id);
  return reconcileFinished(open, state.finish.at);
}

/** Restores what a stored run means for others: its place at its gates and its tickets. It writes nothing. */
export async function recallRun(context: Context, object: KubeObject): Promise<void> {
  const open = await OpenRun.open(context, object);
  if (!open) return;
  const { start, finish, claim } = open.run.state;
  context.tickets.witness(start?.ticket, finish?.ticket, claim?.ticket);
  if (!finish) open.line(start ? "holding" : "unexamined");
}

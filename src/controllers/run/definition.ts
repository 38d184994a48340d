/** The part of a run's snapshot that comes from its definition. */

import type { DefinitionDialect, Requirements } from "../../dialects/contract/definitions.js";
import type { AdmissionFacts } from "../../engine/admission/decide.js";
import type { RunFacts } from "../../engine/run/decision.js";
import { isRecorded } from "../../engine/triggers/absorb.js";
import { isNeedless } from "../../engine/triggers/due.js";
import { successorOf } from "../../engine/triggers/successor.js";
import { definitionFactsOf, holdOf, triggerInputsOf } from "../../facts/definition-facts.js";
import { verified } from "../../facts/signature.js";
import type { KubeObject } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Reason } from "../../model/result.js";
import { unsupportedFormat } from "../../model/stored/status.js";
import type { ReconcileContext } from "../context.js";

function definitionOf(
  { resource }: DefinitionDialect,
  { object: { metadata }, run: { definition: name } }: Pick<RunFacts, "object" | "run">,
  cluster: ClusterReader,
): KubeObject | undefined {
  return name === undefined ? undefined : cluster.specs.get(resource, { namespace: metadata.namespace, name });
}

/** A run must not start while its definition cannot record it. */
export function unsupportedDefinition(
  { dialect: { definitions } }: ReconcileContext,
  { object, run }: RunFacts,
  cluster: ClusterReader,
): Reason | undefined {
  if (!definitions || run.definition === undefined) return undefined;
  const at = { namespace: object.metadata.namespace, name: run.definition };
  const why = unsupportedFormat(cluster.specs.get(definitions.resource, at) ?? {});
  if (!why) return undefined;
  // Read with its status too, so that the run is woken when that changes.
  cluster.get(definitions.resource, at);
  return { ...why, message: `Waiting for ${definitions.resource.kind} ${at.name}, whose ${why.message}` };
}

/** What the run's definition and its upstreams say about it. */
export function triggerFacts(
  { dialect: { definitions } }: ReconcileContext,
  { object, run }: RunFacts,
  cluster: ClusterReader,
): Pick<AdmissionFacts, "inputs" | "hold" | "needless"> {
  if (!definitions?.stateTriggers) return {};
  const owner = definitionOf(definitions, { object, run }, cluster);
  const definition = owner && definitions.read(owner, cluster.specs);
  if (!owner || !definition) return {};
  const { specs } = cluster;
  const inputs = triggerInputsOf(definitions, owner, definition, definitions.memory(owner, specs), specs);
  if (run.trigger.sequence === undefined) return { inputs };
  const own = definitionFactsOf(definitions, owner, specs);
  return { inputs, hold: holdOf(definitions, owner, cluster), needless: own && isNeedless(run, own) };
}

/** What the install must have before the run may start. */
export function requirementsOf(
  { dialect: { definitions } }: ReconcileContext,
  facts: RunFacts,
  cluster: ClusterReader,
): Requirements | undefined {
  const owner = definitions?.requirements && definitionOf(definitions, facts, cluster);
  return owner && definitions.requirements?.(owner, cluster);
}

export function successorFor(
  { dialect: { definitions } }: ReconcileContext,
  { object, run }: RunFacts,
  cluster: ClusterReader,
): string | undefined {
  if (!definitions) return undefined;
  const owner = definitionOf(definitions, { object, run }, cluster);
  const facts = owner && definitionFactsOf(definitions, owner, cluster.specs);
  return facts && successorOf(run, facts);
}

/** Whether its definition has stored all that it must know of the run, or is no longer there to care. */
export function isOnRecord(
  { dialect: { definitions } }: ReconcileContext,
  { object, run }: RunFacts,
  cluster: ClusterReader,
): boolean {
  const owner = run.parent
    ? { name: run.definition ?? "", uid: run.parent.definitionUid }
    : object.metadata.ownerReferences?.find(({ kind }) => kind === definitions?.resource.kind);
  if (!definitions || !owner) return true;
  const stored = cluster.get(definitions.resource, { namespace: object.metadata.namespace, name: owner.name });
  if (!stored || stored.metadata.uid !== owner.uid || stored.metadata.deletionTimestamp) return true;
  if (unsupportedFormat(stored)) return false;
  const definition = definitions.read(stored, cluster);
  if (!definition) return true;
  const memory = definitions.memory(stored, cluster);
  return isRecorded(memory, verified({ ...run, object }, stored, memory, cluster), definition, cluster.now);
}

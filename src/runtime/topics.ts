/** What a reader can depend on, as text. */
import type { Address, Resource } from "../kube/objects.js";

export function objectTopic({ plural, apiVersion }: Resource, { namespace, name }: Address): string {
  return `${plural}.${apiVersion} ${namespace}/${name}`;
}

export function indexTopic({ plural }: Resource, index: string, key: string): string {
  return `${plural} ${index}=${key}`;
}

/** Whether the resource can be watched. */
export function feedTopic({ plural }: Resource): string {
  return `feeds of ${plural}`;
}

/** The same topic for readers that do not care about status. */
export function specTopic(topic: string): string {
  return `spec ${topic}`;
}

export function derivedTopic(derivation: string, { namespace, name }: Address): string {
  return `${derivation} of ${namespace}/${name}`;
}

/** Nothing is announced under it. It keeps an extract for as long as somebody reads that. */
export function extractTopic(object: string, extraction: string, argument: unknown): string {
  return `${object}\n${extraction} ${JSON.stringify(argument)}`;
}

/** The object's topic, given its own or that of an extract from it. */
export function sourceOf(topic: string): string {
  return topic.split("\n", 1)[0] ?? topic;
}

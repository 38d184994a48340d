/** How objects are addressed and read on the wire. No I/O. */
import { StringDecoder } from "node:string_decoder";
import { ApiError, NetworkError, type Status } from "../errors.js";
import type { Address, KubeObject, Resource } from "../objects.js";

export type QueryParams = Record<string, string | number | boolean | undefined>;

export function pathOf(resource: Resource, { namespace, name }: Partial<Address>, subresource?: string): string {
  let path = `${resource.apiVersion.includes("/") ? "/apis" : "/api"}/${resource.apiVersion}`;
  if (namespace && !resource.clusterScoped) path += `/namespaces/${segment(namespace)}`;
  path += `/${resource.plural}`;
  if (name !== undefined) path += `/${segment(name)}`;
  return subresource ? `${path}/${subresource}` : path;
}

function segment(name: string): string {
  // These would address the whole collection, or its parent, instead of one object.
  if (name === "" || name === "." || name === "..") throw new Error(`"${name}" is not the name of an object`);
  return encodeURIComponent(name);
}

export function withQuery(path: string, query: QueryParams = {}): string {
  let url = path;
  for (const [name, value] of Object.entries(query)) {
    if (value === undefined || value === "") continue;
    url += `${url.includes("?") ? "&" : "?"}${name}=${encodeURIComponent(value)}`;
  }
  return url;
}

/** The one place where JSON is trusted: the server has validated each object against its schema. */
export function decode<T>(text: string): T {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text, which may hold a secret.
    throw new NetworkError("the API server's answer is not valid JSON");
  }
}

export function refusal(status: number, text: string): ApiError {
  try {
    return new ApiError(status, decode<Status>(text));
  } catch {
    // A proxy's error page may echo the request, so none of it is kept.
    return new ApiError(status);
  }
}

/** Makes a freshly decoded object look the same whether it came from a list, a watch or a single read. */
export function normalize<T extends KubeObject>(resource: Resource<T>, object: T): T {
  object.apiVersion = resource.apiVersion;
  object.kind = resource.kind;
  object.metadata.namespace ??= "";
  // Deleting the property instead would turn the metadata into a larger, slower dictionary.
  if (object.metadata.managedFields) object.metadata.managedFields = undefined;
  return object;
}

/** Returns a function that takes a stream's chunks and returns the lines that each one completes. */
export function lineSplitter(): (chunk: Buffer) => string[] {
  const decoder = new StringDecoder();
  let partial = "";
  return (chunk) => {
    const [first, ...rest] = decoder.write(chunk).split("\n");
    const lines = [partial + first, ...rest];
    partial = lines.pop() ?? "";
    return lines;
  };
}

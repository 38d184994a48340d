import { Readable } from "node:stream";
import type { Json } from "../support/cluster.js";
import { type ApiServer, refusal } from "./cluster/api-server.js";
import { type Kind, PODS } from "./cluster/resources.js";
import type { Network, Request } from "./network.js";
import type { Process } from "./process.js";
import { type Api, ApiError } from "./product.js";

/** The operator's `Api`, over the simulated network. */
export function clientOf(network: Network, process: Process, beforeWrite?: (request: Request) => void): Api {
  const read = (verb: Request["verb"], kind: Kind, options: Json, carryOut: (server: ApiServer) => Json): Json =>
    network.send(process, { verb, kind, signal: options?.signal }, carryOut);
  const write: typeof read = async (verb, kind, options, carryOut) => {
    // As the real client's queue, it sends nothing that has been withdrawn.
    options?.queueSignal?.throwIfAborted();
    beforeWrite?.({ verb, kind, dryRun: options?.dryRun, metadata: options?.metadata });
    return read(verb, kind, options, carryOut);
  };
  return {
    get: (kind, at, options) => read("get", kind, options, (server) => server.get(kind, at)),
    async *pages(kind, options = {}) {
      const { pageSize = 500 } = options;
      const { items, resourceVersion } = await read("list", kind, options, (server) => ({
        items: server.list(kind, options),
        resourceVersion: String(server.etcd.version),
      }));
      yield { items: items.splice(0, pageSize), resourceVersion };
      while (items.length > 0) {
        yield await read("list", kind, options, () => ({ items: items.splice(0, pageSize), resourceVersion }));
      }
    },
    watch: (kind, options, onEvent) => network.watch(process, kind, options, onEvent),
    create: (kind, manifest, options) =>
      write("create", kind, { metadata: manifest.metadata, ...options }, (server) =>
        server.create(admitted(manifest), options),
      ),
    replace: (kind, object, options) => write("update", kind, options, (server) => server.replace(object)),
    patch: (kind, at, patch, options) =>
      write("patch", kind, options, (server) => server.patch(kind, at, patch, options)),
    delete: (kind, at, options) =>
      write("delete", kind, options, (server) => {
        try {
          return server.delete(kind, at, { ...options, propagation: options?.propagation ?? "Background" });
        } catch (error) {
          if (error instanceof ApiError && [404, 409].includes(error.status)) return undefined;
          throw error;
        }
      }),
    // Every output fits the termination message, so the log has nothing to add.
    logs: (at, options) =>
      read("get", PODS, options, (server) => {
        if (!server.get(PODS, at)) throw refusal(404, "NotFound", `pod "${at.name}" not found`);
        return Readable.from([]);
      }),
    request: ({ path }) => read("get", { apiVersion: "", kind: path }, {}, (server) => openApi(server, path)),
  };
}

/** The one rule of the chart's admission policy that the operator probes. */
function admitted(manifest: Json): Json {
  if (!manifest.spec?.approvals) return manifest;
  throw refusal(422, "Invalid", "ValidatingAdmissionPolicy 'runs.errand.dev' says a new run may carry no approvals");
}

function openApi({ etcd }: ApiServer, path: string): Json {
  const served = etcd.collections.filter(({ resource }) => path === `/openapi/v3/apis/${resource.apiVersion}`);
  if (served.length === 0) throw refusal(404, "NotFound", `the simulator does not serve ${path}`);
  const schemas = served.map(({ resource: { kind, schema } }) => [
    kind,
    { ...schema, "x-kubernetes-group-version-kind": [{ kind }] },
  ]);
  return { components: { schemas: Object.fromEntries(schemas) } };
}

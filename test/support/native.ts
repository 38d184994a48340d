/** One Errand named `job` and its runs, in the operator's real caches, for unit tests of the native API. */
import { errandSchema } from "../../src/api/errand/crds.js";
import { errandRuns, errands } from "../../src/api/errand/resources.js";
import { errandDialect } from "../../src/errand/dialect.js";
import { systemClock } from "../../src/kube/clock.js";
import { memoryCluster } from "./memory-cluster.js";

const dialect = errandDialect({ collectorImage: "errand" });

export const nativeRuns = dialect.runs;
/** When every object was created. */
export const CREATED_AT = Date.parse("2020-01-01T00:00:00Z");

export function shellScript(others = {}) {
  return { runtime: "shell", source: "true", ...others };
}

export function errandSpecOf(spec = {}) {
  const hasWork = ["script", "template", "jobTemplate", "restart", "steps"].some((field) => field in spec);
  return errandSchema.parse({ spec: { ...(!hasWork && { script: shellScript() }), ...spec } }).spec;
}

/** With `null` for a spec, there is no Errand. */
export function nativeCluster(spec = {}, { now = CREATED_AT, metadata, status } = {}) {
  const { put, store, reading } = memoryCluster(dialect, { ...systemClock, now: () => now });
  const errand = spec && put(errands, { metadata: { name: "job", ...metadata }, spec: errandSpecOf(spec), status });
  const ask = (question) => reading("test", (reader) => reader.ask(question));

  /** A run, and the dialect's answers about it in the given state. */
  function request(own = {}, { state, trigger, status, ...metadata } = {}) {
    const bare = store(errandRuns, { metadata: { name: "run", ...metadata }, spec: { errand: "job", ...own }, status });
    const read = nativeRuns.read(bare);
    const run = { ...read, trigger: { ...read.trigger, ...trigger }, state: { ...read.state, ...state } };
    const object = state ? { ...bare, status: nativeRuns.render(bare, run, { now }) } : bare;
    put(errandRuns, object);
    const freeze = () => ask((cluster) => nativeRuns.freeze(object, run, cluster));
    const work = async () => run.state.work ?? (await freeze()).value.work;
    return {
      object,
      run,
      freeze,
      work,
      controls: () => ask((cluster) => nativeRuns.controls(object, run, cluster)),
      resolve: () => ask((cluster) => nativeRuns.resolve(object, run, cluster)),
      pipeline: async () => nativeRuns.plan(object, await work()),
      async attempt(id = {}) {
        const frozen = await work();
        const started = { ...run, state: { ...run.state, work: frozen } };
        return ask((cluster) => nativeRuns.attempt(object, started, frozen, { index: 0, number: 1, ...id }, cluster));
      },
    };
  }
  return { errand, put, ask, request };
}

/**
 * Preloaded into the operator: on SIGUSR2, notes the event loop's longest stall, in ms. It counts from the first reply
 * of the API server, so the filling of the caches is included and the loading of the program is not.
 */
import { subscribe } from "node:diagnostics_channel";
import { appendFileSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";

/** The monitor reports the time between its ticks, which is up to this much more than the stall. */
const RESOLUTION_MS = 2;
const delays = monitorEventLoopDelay({ resolution: RESOLUTION_MS });

subscribe("http.client.response.finish", () => delays.enable());
process.on("SIGUSR2", () => appendFileSync(process.env.BENCH_STALLS, `${delays.max / 1e6}\n`));

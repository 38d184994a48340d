/** Preloaded into the operator: on SIGUSR2, notes the event loop's longest stall since the last time, in ms. */
import { appendFileSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";

const RESOLUTION_MS = 10;
const delays = monitorEventLoopDelay({ resolution: RESOLUTION_MS });
delays.enable();

process.on("SIGUSR2", () => {
  appendFileSync(process.env.BENCH_STALLS, `${Math.max(delays.max / 1e6 - RESOLUTION_MS, 0)}\n`);
  delays.reset();
});

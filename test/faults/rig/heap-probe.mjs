/** Preloaded into the operator by the soak, which asks by signal for the size of the live heap, or for a snapshot. */
import { tmpdir } from "node:os";
import { writeHeapSnapshot } from "node:v8";

process.on("SIGUSR2", () => {
  globalThis.gc();
  console.log(JSON.stringify({ liveHeapBytes: process.memoryUsage().heapUsed }));
});

process.on("SIGHUP", () => {
  console.log(JSON.stringify({ heapSnapshot: writeHeapSnapshot(`${tmpdir()}/errand-${process.pid}.heapsnapshot`) }));
});

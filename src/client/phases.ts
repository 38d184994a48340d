import type { Phase } from "./types.js";

export const ENDINGS = ["Succeeded", "Failed", "Canceled", "Skipped"] as const satisfies readonly Phase[];
export const PHASES = ["Queued", "Pending", "Running", ...ENDINGS] as const satisfies readonly Phase[];

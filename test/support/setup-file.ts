/** Runs before each test file. */
import { configureGlobal } from "fast-check";
import { expect } from "vitest";
import { repositoryRoot } from "./process.js";
import { countAssertionsWith } from "./until.js";

configureGlobal({ seed: Number(process.env.ERRAND_TEST_SEED ?? 1) });
countAssertionsWith(() => expect.getState().assertionCalls);

// Tests start thousands of Node programs. Each would parse this whole bundle, though it speaks only to loopback.
delete process.env.NODE_EXTRA_CA_CERTS;
// From Node 22 on, they also share their compiled code.
process.env.NODE_COMPILE_CACHE = `${repositoryRoot}node_modules/.cache/compiled`;

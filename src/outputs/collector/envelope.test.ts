import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_OUTPUT_BYTES } from "../../model/output.js";
import { ok } from "../../model/result.js";
import { generateKeyPair } from "../keys.js";
import { pack, unpack } from "./archive.js";
import { openSealed, sealerFor } from "./envelope.js";

/** Never regenerate this: it stands for the pods that are running during an upgrade. */
const version1 = {
  privateKey: "T5i4NqwZB4ElDkjf3lJHPy0EfsbBX5P/OF+6ErZCd4E=",
  text: "errand-output:1:1/1:BKR3dhVrHvm9y9XyZniovceHL8XRmWTfb1pbcf+M8nB1xz6Bd9lHFyBpWMZnfR9EqpbR7yx6F0xgc9ojH2HiUSG7C3PAhSkA8yhqkvQDPD2XVjvitPbKbe03VP9G8m4hwnSIEmKoJYzUIxc+0n4NqO23wEKyMnTONNQF0fO/UQ2h21+BnM7tq9SITavAM4KCMYFrFaQAPJgxfyV+0amlFHMzu6SyyalZFlVbHhL/99GaKzeXDw==.\n",
};

const keys = await generateKeyPair();
const seal = await sealerFor(keys.publicKey, "pod-1");
const open = (text) => openSealed(text, keys.privateKey, "pod-1");
const holding = (bytes) => ({ files: new Map([["db/a", bytes]]), problems: [] });
const content = holding(new Uint8Array(15_000).fill(7));
const sealed = await seal(content);
const lines = sealed.split(/(?<=\n)/);
const earlier = await seal(holding(new Uint8Array(1)));
const seeded = { seed: 1, numRuns: 100 };

test("opens format 1", async () => {
  expect(await openSealed(version1.text, version1.privateKey, "pod-1")).toEqual(
    ok({ ...holding(new Uint8Array([0, 255])), problems: [{ path: "b", message: "big", tooLarge: true }] }),
  );
});

test.each([
  ["among other lines", `warning\n${lines.join("noise\n")}bye`],
  ["with timestamps and CRLF", lines.map((line) => `2030-01-01T00:00:00Z ${line.trim()}\r\n`).join("")],
  ["after an earlier one", earlier + sealed],
])("finds the envelope %s", async (_name, text) => {
  expect(await open(text)).toEqual(ok(content));
});

test.each([
  ["nothing", "", "OutputLost"],
  ["the kubelet's error", "unable to retrieve container logs for containerd://1f", "OutputLost"],
  ["a lost first line", lines.slice(1).join(""), "OutputLost"],
  ["a lost middle line", lines[0] + lines[2], "OutputLost"],
  ["a cut envelope after a whole one", earlier + sealed.slice(0, 100), "OutputLost"],
  ["an envelope cut in its first words after a whole one", earlier + sealed.slice(0, 15), "OutputLost"],
  ["a later format", sealed.replaceAll("output:1:", "output:2:"), "OutputUnreadable"],
  ["another key's envelope", version1.text, "OutputUnreadable"],
  ["another pod's envelope", await (await sealerFor(keys.publicKey, "pod-2"))(content), "OutputUnreadable"],
  ["too much", await seal(holding(new Uint8Array(MAX_OUTPUT_BYTES + 1))), "OutputUnreadable"],
])("refuses %s", async (_name, text, reason) => {
  expect((await open(text)).why?.reason).toBe(reason);
});

test("any files come back as they were", async () => {
  const files = fc.array(fc.tuple(fc.string({ unit: "binary" }), fc.uint8Array())).map((entries) => new Map(entries));
  const collected = fc.record({ files, problems: fc.array(fc.record({ path: fc.string(), message: fc.string() })) });
  await fc.assert(
    fc.asyncProperty(collected, async (given) => {
      expect(await open(await seal(given))).toEqual(ok(given));
    }),
    seeded,
  );
});

test("any cut is a loss and any change is refused", async () => {
  const property = fc.asyncProperty(fc.integer({ min: 1, max: sealed.length - 8 }), async (at) => {
    expect((await open(sealed.slice(0, at))).why.reason).toBe("OutputLost");
    expect((await open(sealed.slice(at))).why.reason).toBe("OutputLost");
    const changed = sealed.slice(0, at) + (sealed[at] === "A" ? "B" : "A") + sealed.slice(at + 1);
    if (sealed[at] !== "\n") expect((await open(changed)).kind).toBe("invalid");
  });
  await fc.assert(property, seeded);
});

test.each([
  ["no length", Buffer.alloc(3)],
  ["no index", Buffer.alloc(4, 255)],
  ["a file cut short", pack(content).subarray(0, -1)],
  ["a problem without a message", pack({ files: new Map(), problems: [{ path: "a" }] })],
])("refuses an archive with %s", (_name, archive) => {
  expect(unpack(archive)).toBeUndefined();
});

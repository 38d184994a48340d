import { expect, test } from "vitest";
import { timedLines } from "./log-lines.js";

const [first, second] = ["2030-01-01T00:00:01.000000000Z", "2030-01-01T00:00:02.500000000Z"];

test.each([
  ["an empty line, and a last one with no end", `${first} \n${second} b`, ["", first], ["b", second]],
  ["CRLF", `${first} a\r\n${second} b\r\n`, ["a", first], ["b", second]],
  ["a node in another zone", "2030-01-01T08:00:02.5+08:00 a\n", ["a", second]],
  ["a program's own timestamps", `${first} ${second} a\r${second} b\n`, [`${second} a`, first], [`${second} b`, first]],
  ["the kubelet's own words", "no such file", ["no such file", undefined]],
])("%s, in one piece or by characters", async (_name, reply, ...want) => {
  for (const chunks of [[reply], [...reply]]) {
    const lines = [];
    for await (const batch of timedLines(chunks)) lines.push(...batch.map(({ text, time }) => [text, time]));
    expect(lines).toEqual(want);
  }
});

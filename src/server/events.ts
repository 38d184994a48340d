/** Reads the server's own stream of events, in a browser or in Node. */

/** Gives the messages of each piece that arrives. That is none for a heartbeat. */
export async function* batchesIn<T>(body: ReadableStream<Uint8Array>): AsyncGenerator<T[]> {
  const [reader, decoder] = [body.getReader(), new TextDecoder()];
  let rest = "";
  try {
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      const events = (rest + decoder.decode(piece.value, { stream: true })).split("\n\n");
      rest = events.pop() ?? "";
      yield events.filter((event) => event.startsWith("data: ")).map((event) => JSON.parse(event.slice(6)));
    }
  } finally {
    await reader.cancel().catch(() => {});
  }
}

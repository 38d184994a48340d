/** A network namespace for a program that cannot be told to listen on loopback alone. */
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { condaTool } from "./tools.js";

/** Runs inside: passes each port on to its Unix socket, and then starts the program. */
const RELAY = `
const [net, { pipeline }, { spawn }] = ["net", "stream", "child_process"].map(require);
const [dir, ports, program, ...args] = process.argv.slice(1);
const listening = ports.split(",").map((port) => new Promise((done) =>
  net.createServer((socket) => pipeline(socket, net.connect(dir + "/" + port), socket, () => {})).listen(Number(port), "127.0.0.1", done)));
Promise.all(listening).then(() => spawn(program, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1)));
`;

/** Gives the words to put before a command, which then reaches only these ports of our loopback. `dir` gets sockets. */
export async function privateNetwork(dir: string, ports: readonly number[]): Promise<string[]> {
  for (const port of ports) {
    const relay = createServer((socket) => pipeline(socket, connect(port, "127.0.0.1"), socket, () => {}));
    await once(relay.listen(join(dir, `${port}`)).unref(), "listening");
  }
  return [
    `${await condaTool("bubblewrap")}/bin/bwrap`,
    ...["--unshare-user", "--unshare-net", "--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/"],
    ...["--proc", "/proc", process.execPath, "--eval", RELAY, "--", dir, ports.join()],
  ];
}

/** Proxies and certificates for tests. Whatever host a proxy is asked for, it connects to that port on loopback. */
import { KeyObject, webcrypto } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net, { type AddressInfo, type Socket } from "node:net";
import { pipeline } from "node:stream";
import * as x509 from "@peculiar/x509";

type OnEnd = (cleanUp: () => void) => void;

export interface Proxy {
  readonly port: number;
  /** The method, the target and any credentials of each request. */
  readonly asked: string[];
}

/** Listens on loopback until the test ends, and gives the port. */
export async function listenUntil(onEnd: OnEnd, server: net.Server): Promise<number> {
  const sockets: Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onEnd(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return (server.address() as AddressInfo).port;
}

export async function httpProxy(
  onEnd: OnEnd,
  { tls, refusal }: { tls?: object; refusal?: number } = {},
): Promise<Proxy> {
  const asked: string[] = [];
  const note = ({ method, url, headers }: http.IncomingMessage): void => {
    asked.push(`${method} ${url} ${atob(headers["proxy-authorization"]?.slice("Basic ".length) ?? "")}`.trim());
  };
  const server: http.Server = tls ? https.createServer(tls) : http.createServer();
  server.on("request", (request, response) => {
    note(request);
    const { port, pathname, search } = new URL(request.url ?? "");
    const { method, headers } = request;
    const onward = http.request({ host: "127.0.0.1", port, path: pathname + search, method, headers, agent: false });
    onward.on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)));
    request.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("connect", (request, socket) => {
    note(request);
    socket.write(`HTTP/1.1 ${refusal ?? 200} Answer\r\n\r\n`);
    if (refusal) socket.end();
    else pipeline(socket, net.connect(Number(request.url?.split(":").at(-1)), "127.0.0.1"), socket, () => {});
  });
  return { port: await listenUntil(onEnd, server), asked };
}

/** Asks for a password if the client offers one. */
export async function socksProxy(onEnd: OnEnd): Promise<Proxy> {
  const asked: string[] = [];
  const server = net.createServer(async (socket) => {
    const next = async (): Promise<Buffer> => (await once(socket, "data"))[0];
    const hasPassword = (await next()).subarray(2).includes(2);
    socket.write(Buffer.from([5, hasPassword ? 2 : 0]));
    let login = "";
    if (hasPassword) {
      const message = await next();
      const end = 2 + message.readUInt8(1);
      login = `${message.subarray(2, end)}:${message.subarray(end + 1)}`;
      socket.write(Buffer.from([1, 0]));
    }
    const request = await next();
    const host = request[3] === 3 ? request.subarray(5, -2) : request.subarray(4, -2).join(".");
    const port = request.readUInt16BE(request.length - 2);
    asked.push(`SOCKS ${host}:${port} ${login}`.trim());
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    pipeline(socket, net.connect(port, "127.0.0.1"), socket, () => {});
  });
  return { port: await listenUntil(onEnd, server), asked };
}

export interface Certificate {
  readonly cert: string;
  readonly key: string;
  readonly subject: string;
  readonly signingKey: webcrypto.CryptoKey;
}

/** With no `hosts` it is a CA, and with no `issuer` self-signed. */
export async function certificate(name: string, issuer?: Certificate, hosts?: string[]): Promise<Certificate> {
  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const { publicKey, privateKey } = await webcrypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const subject = `CN=${name}`;
  const made = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subject ?? subject,
    notBefore: new Date(Date.now() - 3_600_000),
    signingAlgorithm: algorithm,
    publicKey,
    signingKey: issuer?.signingKey ?? privateKey,
    extensions: [
      hosts
        ? new x509.SubjectAlternativeNameExtension(
            hosts.map((value) => ({ type: net.isIP(value) ? "ip" : "dns", value })),
          )
        : new x509.BasicConstraintsExtension(true, undefined, true),
    ],
  });
  const key = KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return { cert: `${made.toString("pem")}\n`, key, subject, signingKey: privateKey };
}

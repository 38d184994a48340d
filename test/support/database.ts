import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import pg from "pg";
import { type LocalDatabase, startDatabase } from "../../src/dev/database.js";
import type { Json } from "./cluster.js";
import { condaTool } from "./tools.js";

/** A real PostgreSQL. It keeps its port and its data when it is started again. */
export class Database {
  /** For the operator and the server. It is filled in at the first start. */
  readonly env: Record<string, string> = {};
  private dir: string | undefined;
  private running: LocalDatabase | undefined;

  get url(): string {
    return String(this.env.ERRAND_ARCHIVE_URL);
  }

  async start(): Promise<void> {
    this.dir ??= await mkdtemp(`${tmpdir()}/errand-archive-`);
    const port = this.env.ERRAND_ARCHIVE_URL ? Number(new URL(this.url).port) : undefined;
    const binDir = `${await condaTool("postgresql")}/bin`;
    this.running ??= await startDatabase({ binDir, dir: this.dir, log: `${this.dir}/log`, port });
    this.env.ERRAND_ARCHIVE_URL = this.running.url;
  }

  async stop(): Promise<void> {
    await this.running?.stop();
    this.running = undefined;
  }

  async remove(): Promise<void> {
    await this.stop();
    if (this.dir) await rm(this.dir, { recursive: true, force: true });
  }

  async connect(): Promise<pg.Client> {
    const client = new pg.Client(this.url);
    await client.connect();
    return client;
  }

  async query(text: string, ...values: unknown[]): Promise<Json[]> {
    const client = await this.connect();
    return (await client.query(text, values).finally(() => client.end())).rows;
  }
}

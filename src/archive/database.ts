import pg from "pg";
import { hasCode, messageOf } from "../kube/errors.js";
import { SECOND } from "../model/time.js";
import { connectionOf, type PostgresTargets } from "./connection.js";

export interface Queryable {
  query<Row extends object>(text: string, values?: unknown[]): Promise<{ rows: Row[]; rowCount: number | null }>;
}

const QUERY_TIMEOUT_MS = 30 * SECOND;
const UNTRUSTED = [
  "DEPTH_ZERO_SELF_SIGNED_CERT",
  "SELF_SIGNED_CERT_IN_CHAIN",
  "UNABLE_TO_GET_ISSUER_CERT_LOCALLY",
  "UNABLE_TO_VERIFY_LEAF_SIGNATURE",
];

/**
 * Connects at first use, so a database that is down stops nothing from starting. Nothing outlasts a transaction, neither
 * a setting, a lock nor a prepared statement, so a pooler such as PgBouncer may stand in between.
 */
export class Database implements Queryable {
  readonly #connection: PostgresTargets;
  #pool: Promise<pg.Pool> | undefined;

  constructor(
    url: string,
    private readonly connections: number,
  ) {
    this.#connection = connectionOf(url);
  }

  query<Row extends object>(text: string, values?: unknown[]): Promise<pg.QueryResult<Row>> {
    return this.#withClient((client) => client.query<Row>(text, values));
  }

  inTransaction<T>(work: (transaction: Queryable) => Promise<T>, timeoutMs = QUERY_TIMEOUT_MS): Promise<T> {
    return this.#withClient(async (client) => {
      // A client that vanishes must not hold its locks for good.
      await client.query("begin; set local idle_in_transaction_session_timeout = '2min'");
      const result = await work({
        query<Row extends object>(text: string, values?: unknown[]): Promise<pg.QueryResult<Row>> {
          const query = { text, values, query_timeout: timeoutMs };
          return client.query<Row>(query);
        },
      });
      await client.query("commit");
      return result;
    });
  }

  async close(): Promise<void> {
    const pool = this.#pool;
    this.#pool = undefined;
    await pool?.then((it) => it.end()).catch(() => {});
  }

  async #withClient<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    this.#pool ??= this.#open();
    const pool = this.#pool;
    let client: pg.PoolClient | undefined;
    try {
      client = await (await pool).connect();
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      // Closing rolls back.
      client?.release(true);
      // The host may be gone, or a failover may have made it read-only, so the next call chooses again.
      const isHostsFault = !client || hasCode(error, "25006");
      if (isHostsFault && this.#pool === pool) void this.close();
      throw error;
    }
  }

  /** On the first host that answers. Of several, one that is read-only is the last choice. */
  async #open(): Promise<pg.Pool> {
    const { hosts } = this.#connection;
    const errors: string[] = [];
    let standby: pg.Pool | undefined;
    for (const host of hosts) {
      try {
        const pool = await this.#openOn(host);
        if (hosts.length === 1 || !(await isReadOnly(pool))) return pool;
        standby ??= pool;
      } catch (error) {
        errors.push(messageOf(error));
      }
    }
    if (!standby) throw new Error(errors.join("; "));
    return standby;
  }

  async #openOn(connectionString: string): Promise<pg.Pool> {
    const errors: string[] = [];
    for (const ssl of this.#connection.tls()) {
      const pool = new pg.Pool({
        connectionString,
        ssl,
        max: this.connections,
        application_name: "errand",
        connectionTimeoutMillis: 5 * SECOND,
        query_timeout: QUERY_TIMEOUT_MS,
        keepAlive: true,
        allowExitOnIdle: true,
      });
      // A connection that breaks also fails its next query, which is where that is handled.
      pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
      try {
        (await pool.connect()).release();
        return pool;
      } catch (error) {
        const cure = hasCode(error, ...UNTRUSTED)
          ? ". Give its CA in the chart's archive.caSecret, or as sslrootcert"
          : "";
        errors.push(messageOf(error) + cure);
        // 28000 is a refusal by pg_hba.conf, which may allow the other way.
        if (!hasCode(error, "28000") && !/does not support SSL|SSL required/.test(messageOf(error))) break;
      }
    }
    throw new Error(errors.join("; "));
  }
}

async function isReadOnly(pool: pg.Pool): Promise<boolean> {
  const { rows } = await pool.query<{ transaction_read_only: string }>("show transaction_read_only");
  return rows[0]?.transaction_read_only === "on";
}

/** The database will never take this data: SQLSTATE classes 22, data exception, and 54, limit exceeded. */
export function isUnstorable(error: unknown): boolean {
  return error instanceof pg.DatabaseError && /^(22|54)/.test(error.code ?? "");
}

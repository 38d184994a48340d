import pg from "pg";
import { SECOND } from "../model/time.js";

export type Database = pg.Pool;
export type Transaction = pg.PoolClient;

/** Connects at first use, so a database that is down stops nothing from starting. */
export function openDatabase(url: string, connections: number): Database {
  // The URL holds a password, so no error quotes it.
  if (!/^postgres(ql)?:\/\//.test(url)) {
    throw new Error("ERRAND_ARCHIVE_URL is not a PostgreSQL URL. Write it as postgres://USER:PASSWORD@HOST/DATABASE");
  }
  const pool = new pg.Pool({
    connectionString: url,
    max: connections,
    application_name: "errand",
    connectionTimeoutMillis: 5 * SECOND,
    query_timeout: 30 * SECOND,
    keepAlive: true,
    allowExitOnIdle: true,
  });
  // A connection that breaks also fails its next query, which is where that is handled.
  pool.on("error", () => {}).on("connect", (connection) => connection.on("error", () => {}));
  return pool;
}

export async function inTransaction<T>(database: Database, work: (transaction: Transaction) => Promise<T>): Promise<T> {
  const connection = await database.connect();
  try {
    // A client that vanishes must not hold its locks for good.
    await connection.query("begin; set local idle_in_transaction_session_timeout = '2min'");
    const result = await work(connection);
    await connection.query("commit");
    connection.release();
    return result;
  } catch (error) {
    // Closing rolls back. It also leaves a server that a failover has made read-only.
    connection.release(true);
    throw error;
  }
}

/** The database will never take this data: SQLSTATE classes 22, data exception, and 54, limit exceeded. */
export function isUnstorable(error: unknown): boolean {
  return error instanceof pg.DatabaseError && /^(22|54)/.test(error.code ?? "");
}

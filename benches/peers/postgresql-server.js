// A private PostgreSQL cluster on loopback, with its own client programs.

import { execFileSync, spawnSync } from "node:child_process";
import { chownSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";

import { freePort } from "../../checks/support/loopback.js";
import { Program } from "../../checks/support/program.js";

const DEBIAN_VERSIONS = "/usr/lib/postgresql";

const SETTINGS = {
  listen_addresses: "127.0.0.1",
  unix_socket_directories: "",
  shared_buffers: `${Math.min(4096, Math.floor(totalmem() / 4 / 2 ** 20))}MB`,
  work_mem: "128MB",
  maintenance_work_mem: "1GB",
  max_wal_size: "8GB",
  random_page_cost: "1.1",
  // Both only add overhead when there are already more connections than cores.
  jit: "off",
  max_parallel_workers_per_gather: "0",
};

/** @param {string} name */
export function postgresProgram(name) {
  const configured = spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim();
  const versions = existsSync(DEBIAN_VERSIONS)
    ? readdirSync(DEBIAN_VERSIONS).sort((left, right) => Number(right) - Number(left))
    : [];
  const folders = [configured, ...versions.map((version) => join(DEBIAN_VERSIONS, version, "bin"))];
  const folder = folders.find((candidate) => candidate && existsSync(join(candidate, "initdb")));
  if (!folder) throw new Error(`no PostgreSQL server was found through pg_config or in ${DEBIAN_VERSIONS}`);
  return join(folder, name);
}

/** PostgreSQL refuses to run as root. */
function serverAccount() {
  if (process.getuid?.() !== 0) return undefined;
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "postgres"], { encoding: "utf8" })));
  return { uid, gid };
}

/** @param {string} folder The cluster, which is made if it is missing. */
export async function startPostgres(folder) {
  const account = serverAccount();
  const asServer = { ...account, cwd: "/" };
  if (!existsSync(folder)) {
    mkdirSync(folder, { mode: 0o700 });
    if (account) chownSync(folder, account.uid, account.gid);
    const args = ["-D", folder, "--username=bench", "--auth=trust", "--locale=C", "--encoding=UTF8"];
    await new Program(postgresProgram("initdb"), args, asServer).succeeded();
  }
  const port = String(await freePort());
  const settings = Object.entries(SETTINGS).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  const server = new Program(postgresProgram("postgres"), ["-D", folder, "-p", port, ...settings], asServer);

  /** @type {(name: string, args: string[]) => Program} */
  const client = (name, args) => {
    const env = { PGHOST: "127.0.0.1", PGPORT: port, PGUSER: "bench", PGDATABASE: "postgres" };
    return new Program(postgresProgram(name), args, { env });
  };
  await server.until("it accepts connections", async () => (await client("pg_isready", []).exited) === 0, { intervalMs: 100 });

  return {
    server,
    client,
    /**
     * Runs a statement, and returns its rows as tab-separated lines.
     *
     * @param {string} statement
     * @param {Iterable<string>} [input] For `COPY … FROM STDIN`.
     */
    sql(statement, input = []) {
      const psql = client("psql", ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "-F", "\t", "-c", statement]);
      Readable.from(input).pipe(psql.child.stdin);
      return psql.succeeded();
    },
  };
}

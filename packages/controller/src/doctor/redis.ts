import { StoreError } from "#store/redis/errors";
import type { Store } from "#store/store";
import { createDiagnosticFactory, type Diagnostic } from "./diagnostic.ts";

const MAX_MEMORY_RATIO = 0.9;
const { ok, warning, problem } = createDiagnosticFactory("redis");

/** Returns a diagnostic if the server cannot run hostwave's Lua scripts, which makes the other checks pointless. */
export async function checkScripts(store: Store): Promise<Diagnostic | undefined> {
  try {
    await store.server.checkScripts();
    return undefined;
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    // A replica or a full Redis rejects every write. `checkRedis` reports those cases.
    if (["redis_unavailable", "redis_full"].includes(error.code)) return undefined;
    return problem(
      `it cannot run scripts that declare no keys, as hostwave's do: ${error.message}`,
      "Use one Redis or Valkey primary that allows scripts, with no cluster mode or sharding proxy.",
    );
  }
}

export async function checkRedis(store: Store): Promise<Diagnostic[]> {
  const info = await store.server
    .readInfo("server", "persistence", "memory", "replication")
    .catch(() => undefined);
  if (!info)
    return [warning("this user may not run INFO, so Redis's settings cannot be checked", "Allow it +info.")];
  const { redis_version, valkey_version, role, maxmemory_policy: policy } = info;
  const version = valkey_version ? `Valkey ${valkey_version}` : `Redis ${redis_version}`;
  const [usedBytes, maxBytes] = [Number(info.used_memory), Number(info.maxmemory)];
  return [
    role === "master"
      ? ok(`${version} at ${store.backend.connection.label}`)
      : problem(`${version} is a read-only replica`, "Name the primary, or use a redis+sentinel:// URL."),
    checkPersistence(info, await store.server.readSetting("appendfsync")),
    policy === "noeviction"
      ? ok("maxmemory-policy is noeviction")
      : problem(
          `maxmemory-policy is ${policy}, so it may evict parts of runs`,
          "Set maxmemory-policy noeviction in redis.conf.",
        ),
    ...(maxBytes > 0 && usedBytes > maxBytes * MAX_MEMORY_RATIO
      ? [
          problem(
            `it uses ${info.used_memory_human} of its ${info.maxmemory_human}`,
            "Raise maxmemory, or lower --keep.",
          ),
        ]
      : []),
  ];
}

function checkPersistence(info: Record<string, string>, fsync: string | undefined): Diagnostic {
  if (info.aof_enabled !== "1") {
    return problem(
      "the append-only file is off, so a restart loses runs and the record of which hosts were launched",
      "Set appendonly yes and appendfsync always in redis.conf.",
    );
  }
  if (info.aof_last_write_status !== "ok")
    return problem("it cannot write its append-only file", "Free some space on its disk.");
  if (fsync === "always") return ok("every write is on disk before it is acknowledged");
  return warning(
    fsync
      ? `appendfsync is ${fsync}, so a power failure can lose the latest writes`
      : "this user may not read appendfsync",
    "Set appendfsync always in redis.conf.",
  );
}

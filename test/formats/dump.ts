// Redis's own dump is tied to its version and cannot be reviewed, so a sample is a list of plain commands.
import { Redis } from "ioredis";

/** Returns commands that rebuild every key that has no expiry. Bytes are written as Latin-1. */
export async function dumpRedis(url: string): Promise<string[][]> {
  const client = new Redis(url, { protocol: 2, replyMapping: "legacy" });
  const decodeReply = (reply) => (Array.isArray(reply) ? reply.map(decodeReply) : reply.toString("latin1"));
  const read = (...command) => client.callBuffer(...command).then(decodeReply);
  const toPairs = (list) => list.flatMap((first, index) => (index % 2 ? [] : [[first, list[index + 1]]]));
  const readers = {
    string: async (key) => [["SET", key, await read("GET", key)]],
    list: async (key) => [["RPUSH", key, ...(await read("LRANGE", key, 0, -1))]],
    set: async (key) => [["SADD", key, ...(await read("SMEMBERS", key))]],
    hash: async (key) => toPairs(await read("HGETALL", key)).map((pair) => ["HSET", key, ...pair]),
    zset: async (key) =>
      toPairs(await read("ZRANGE", key, 0, -1, "WITHSCORES")).map((pair) => ["ZADD", key, ...pair.reverse()]),
    stream: async (key) =>
      (await read("XRANGE", key, "-", "+")).map((entry) => ["XADD", key, ...entry.flat()]),
  };
  const commands = [];
  for (const key of (await client.keys("*")).sort()) {
    if ((await client.ttl(key)) === -1) commands.push(...(await readers[await client.type(key)](key)));
  }
  client.disconnect();
  return commands;
}

export async function restoreRedis(url: string, commands: string[][]): Promise<void> {
  const client = new Redis(url, { protocol: 2 });
  await Promise.all(
    commands.map(([name, ...args]) => client.call(name, ...args.map((arg) => Buffer.from(arg, "latin1")))),
  );
  client.disconnect();
}

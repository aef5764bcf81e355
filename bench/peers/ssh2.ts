// The baseline: connect, run one command and disconnect, with unmodified ssh2 and no host key verification.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import ssh2 from "ssh2";

const [concurrency, port, username = "", keyFile = "", command = "", ...hosts] = process.argv.slice(2);
const key = ssh2.utils.parseKey(readFileSync(keyFile));
if (key instanceof Error) throw key;
const login = { type: "publickey", username, key } as const;

async function runOnHost(host: string): Promise<void> {
  const client = new ssh2.Client();
  client
    .connect({ host, port: Number(port), username, authHandler: [login], readyTimeout: 0 })
    .setNoDelay(true);
  await once(client, "ready");
  const channel = await promisify<string, ssh2.ClientChannel>(client.exec).call(client, command);
  process.stdout.write(`${host}: ${await text(channel)}`);
  client.end();
}

async function drainHosts(): Promise<void> {
  for (let host = hosts.pop(); host; host = hosts.pop()) await runOnHost(host);
}

await Promise.all(Array.from({ length: Number(concurrency) }, drainHosts));

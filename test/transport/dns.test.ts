import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { hasNamespaces } from "../host/machine.ts";
import { createTempDirectory } from "./dialer.ts";

/** Returns the error code of each connection, in the order in which they failed. */
async function runDnsLab(scenario: string): Promise<[name: string, code: string][]> {
  const directory = await createTempDirectory();
  const resolvConf = join(directory, "resolv.conf");
  await writeFile(resolvConf, "nameserver 127.0.0.1\noptions timeout:3 attempts:1\n");
  const setUp = 'ip link set lo up && mount --bind "$0" /etc/resolv.conf && exec "$@"';
  const lab = [process.execPath, "scripts/run.js", "test/transport/dns-lab.ts", scenario];
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin`, HOME: directory };
  const { stdout } = await promisify(execFile)("unshare", ["-Urmn", "sh", "-c", setUp, resolvConf, ...lab], {
    env,
  });
  return JSON.parse(stdout);
}

// The lab's server closes each connection, so `handshake_dropped` shows that a name was resolved and reached.
describe.skipIf(!hasNamespaces)("names whose DNS queries time out (needs namespaces)", () => {
  test("do not delay another name, and fail as unresolved", async () => {
    const [missing, healthy, ...dead] = await runDnsLab("few");
    expect([missing, healthy]).toEqual([
      ["missing", "name_not_resolved"],
      ["healthy", "handshake_dropped"],
    ]);
    expect(dead.map(([, code]) => code)).toEqual(new Array(20).fill("name_not_resolved"));
  });

  test("do not use up the timeout of a name that has to wait for them", async () => {
    const results = await runDnsLab("saturated");
    expect(results.filter(([, code]) => code !== "name_not_resolved")).toEqual([
      ["healthy", "handshake_dropped"],
    ]);
  });
});

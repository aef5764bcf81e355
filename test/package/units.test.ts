import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { repositoryRoot } from "../fleet/build.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import type { SystemdHost } from "../systemd-hosts/host.ts";
import { type SystemdHosts, startSystemdHosts, systemdHostsSkipReason } from "../systemd-hosts/hosts.ts";

const SETTINGS = "set -a; . /etc/hostwave/fleet.env;";

describe.skipIf(systemdHostsSkipReason)("installed on a machine with systemd as the manual says,", () => {
  let systemdHosts: SystemdHosts;
  let host: SystemdHost;

  beforeAll(async () => {
    const parts = ["dist", "deploy", "node_modules", "package.json"];
    const mounts = Object.fromEntries(
      parts.map((part) => [`/opt/hostwave/${part}`, join(repositoryRoot, part)]),
    );
    // Some builds of Node need the libraries beside them.
    systemdHosts = await startSystemdHosts({
      mounts: { ...mounts, "/opt/node": join(process.execPath, "../..") },
    });
    [host] = systemdHosts.hosts;
    await host.run("ln -s /opt/node/bin/node /usr/local/bin/node");
    await host.install("redis-server");
    const manual = readFileSync(join(repositoryRoot, "docs/guides/deploying.md"), "utf8");
    const [, steps] = /^## systemd$.*?^```sh$(.*?)^```$/ms.exec(manual) ?? [];
    await host.run(`cd /opt/hostwave; ln -s $PWD/dist/hostwave.js /usr/local/bin/hostwave; ${steps}`);

    const fleet = `HOSTWAVE_REDIS_URL=redis://127.0.0.1\nHOSTWAVE_SECRET=${"0f".repeat(32)}\n`;
    await host.write("/etc/hostwave/fleet.env", fleet, 0o600);
    await host.write("/etc/hostwave/inventory", `self ansible_host=${host.address} ansible_user=ops\n`);
    await host.write("/var/lib/hostwave/.ssh/id_ed25519", readFileSync(systemdHosts.keyFile), 0o600);
    await host.write("/var/lib/hostwave/.ssh/known_hosts", readFileSync(systemdHosts.knownHosts));
    await host.run("chown -R hostwave: /var/lib/hostwave; systemctl start redis-server");
    await host.run("systemctl enable --now hostwave-worker hostwave-dashboard");
  });
  afterAll(() => systemdHosts?.[Symbol.asyncDispose]());

  const runHostwave = (words: string, launcher = "") =>
    host.run(`${SETTINGS} PATH=$PATH:/usr/local/bin; ${launcher} hostwave ${words}`);

  async function waitUntilReady(): Promise<void> {
    const readinessProbe =
      "import urllib.request as web; [web.urlopen(f'http://127.0.0.1:{p}/readyz') for p in (8080, 8081)]";
    await waitUntil(async () => {
      expect(
        await host.run("systemctl show --value -p NRestarts hostwave-worker hostwave-dashboard"),
      ).toMatch(/^0\s+0$/);
      return (await host.tryRun(`python3 -c "${readinessProbe}"`)).code === 0;
    });
  }

  test("the worker and the dashboard start, run a command, and keep their tokens when they restart", async () => {
    await waitUntilReady();
    expect(await runHostwave("run all -i /etc/hostwave/inventory -- id -un")).toContain("\nops");

    await host.run("systemctl restart hostwave-worker hostwave-dashboard");
    await waitUntilReady();
    const links = await waitUntil(async () => {
      const found = (await host.run("journalctl -u hostwave-dashboard")).match(/operator: +\S+/g);
      return found?.length === 2 && found;
    });
    expect(links[1]).toBe(links[0]);
    expect(await host.run("journalctl -u hostwave-worker")).toContain("worker stopped");
  });

  test("a user with no HOME and no entry in /etc/passwd can give commands", async () => {
    await waitUntilReady();
    const nobody = "env -u HOME setpriv --reuid 54321 --regid 54321 --clear-groups";
    expect(await runHostwave("run all -i /etc/hostwave/inventory -- id -un", nobody)).toContain("\nops");
  });

  test("a password reaches OpenSSH though the worker's /tmp is noexec", async () => {
    await host.write(
      "/etc/systemd/system/hostwave-worker.service.d/tmp.conf",
      "[Service]\nPrivateTmp=no\nTemporaryFileSystem=/tmp:noexec,mode=1777\n",
    );
    await host.run("systemctl daemon-reload; systemctl restart hostwave-worker");
    await waitUntilReady();
    const login =
      "-c openssh -e ansible_user=pw -e ansible_password=secret --ssh-extra-args=-oPubkeyAuthentication=no";
    expect(await runHostwave(`run all -i /etc/hostwave/inventory ${login} -- id -un`)).toContain("\npw");
  });
});

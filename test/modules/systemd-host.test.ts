// Modules on systemd hosts. Ansible and hostwave each run the playbook on one of two identical hosts.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { newestAnsible } from "../fleet/ansible.ts";
import { startSystemdFleet } from "../systemd-hosts/fleet.ts";
import { systemdHostsSkipReason } from "../systemd-hosts/hosts.ts";

const playbook = join(import.meta.dirname, "playbooks/common-modules.yml");

const PREPARE = `mkdir -p /srv/given/repo; cd /srv/given; echo old >notes; cd repo; echo code >main
git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm first`;

const EFFECTS = `set +e; dpkg-query -W hello unzip; systemctl is-active cron; systemctl is-enabled cron; id app; crontab -l
for file in $(find /srv/app /srv/given /srv/checkout /home/app -name .git -prune -o -print | sort); do
  stat -c '%n %U %G %a' "$file"; [ -d "$file" ] || cksum <"$file"
done; true`;

/** Ansible adds these on the controller: they are not part of a module's result. */
const isModuleKey = (key) => !["ansible_facts", "warnings", "deprecations", "exception"].includes(key);

describe.skipIf(systemdHostsSkipReason || !newestAnsible)("on systemd hosts", () => {
  test("the common modules have the same results and effects as under Ansible: in check mode, on a first run and on a second", async () => {
    await using fleet = await startSystemdFleet({ hosts: 2, env: newestAnsible.env });
    await Promise.all(fleet.hosts.map((host) => host.install("cron", "git").then(() => host.run(PREPARE))));
    await fleet.write("site/page", "hello");
    execFileSync("tar", ["czf", "site.tgz", "site"], { cwd: fleet.dir });
    const readEffects = () => Promise.all(fleet.hosts.map((host) => host.run(EFFECTS)));

    async function playAndCompare(...flags) {
      const words = [playbook, "-e", `archive=${fleet.dir}/site.tgz`, ...flags];
      const env = { ANSIBLE_PIPELINING: "1", LC_ALL: "C.UTF-8" };
      const runs = await Promise.all([
        fleet.hostwave(["play", ...words, "-l", "h1"]),
        fleet.startProgram(join(newestAnsible.bin, "ansible-playbook"), [...words, "-l", "h2"], { env })
          .finished,
      ]);
      for (const { code, stdout, stderr } of runs) expect(code, stdout + stderr).toBe(0);
      const [hostwaveResults, ansibleResults] = await Promise.all(
        fleet.hosts.map(async (host) =>
          JSON.parse(await host.run("cat /root/answers.json")).map(([name, changed, failed, keys]) => ({
            ...{ name, changed, failed },
            keys: keys.filter(isModuleKey),
          })),
        ),
      );
      expect(hostwaveResults).toEqual(ansibleResults);
      const [first, second] = await readEffects();
      expect(first).toBe(second);
      return hostwaveResults;
    }

    const untouched = await readEffects();
    expect(await playAndCompare("--check")).toHaveLength(18);
    expect(await readEffects()).toEqual(untouched);
    const unchanged = (await playAndCompare()).filter(({ changed, failed }) => !changed || failed);
    expect(unchanged.map(({ name }) => name)).toEqual(["r_find", "r_stat"]);
    expect((await playAndCompare()).filter(({ changed, failed }) => changed || failed)).toEqual([]);
  }, 400_000);

  test("an ad hoc run reboots a host once, and reports when it is back", async () => {
    await using fleet = await startSystemdFleet();
    const [host] = fleet.hosts;
    const readBootId = () => host.run("cat /proc/sys/kernel/random/boot_id");
    const before = await readBootId();
    const { stdout } = await fleet.hostwave(["run", "all", "-b", "-m", "reboot", "--json"]);
    expect(JSON.parse(stdout).hosts.h1).toMatchObject({
      state: "ok",
      result: { changed: true, rebooted: true },
    });
    expect(await readBootId()).not.toBe(before);
  });
});

import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { startSystemdFleet } from "./fleet.ts";
import { systemdHostsSkipReason } from "./hosts.ts";

describe.skipIf(systemdHostsSkipReason)("systemd hosts", () => {
  test("have their own logind, sudo and apt, keep their disk across a reboot, and leave nothing", async () => {
    await using fleet = await startSystemdFleet();
    const [host] = fleet.hosts;
    await host.install("hello");
    const readBootId = () => host.run("cat /proc/sys/kernel/random/boot_id");
    const before = await readBootId();

    await host.reboot();

    expect(await readBootId()).not.toBe(before);
    const command = "hello; hostname; id -un; loginctl list-users --no-legend; ip route";
    const { stdout } = await fleet.hostwave(["run", "all", "-b", "--", command]);
    expect(stdout).toMatch(
      /^Hello, world!\nh1\nroot\n.*\bops\b.*\n10\.77\.0\.0\/24 dev eth0 .*\n(?!\S+ via)/m,
    );
    await fleet[Symbol.asyncDispose]();
    expect(existsSync(fleet.dir)).toBe(false);
  });
});

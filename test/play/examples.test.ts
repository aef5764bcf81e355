import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { repositoryRoot } from "../fleet/build.ts";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";

let fleet: TestFleet;

beforeAll(async () => {
  fleet = await startTestFleet({ hosts: 3 });
});
afterAll(() => fleet?.[Symbol.asyncDispose]());

function runExample(example: string, variables: object) {
  const file = join(repositoryRoot, "examples", example);
  return fleet.hostwave(["play", file, "--json", "-e", JSON.stringify(variables)]);
}

test("the rolling upgrade reboots only the hosts that need it, and stops at a host that fails", async () => {
  const hostPrefix = `${fleet.dir}/{{ inventory_hostname }}`;
  const buildLogCommand = (word: string) =>
    `echo {{ inventory_hostname }} ${word} >> ${fleet.executionLog.path}`;
  await fleet.write("web001.due", "");
  await fleet.write("web001.boot", "first");
  const { code, stdout } = await runExample("rolling-upgrade.yml", {
    ansible_become: false,
    drain_file: `${hostPrefix}.drain`,
    upgrade_command: `${buildLogCommand("upgrade")}; test {{ inventory_hostname }} != web002`,
    reboot_marker: `${hostPrefix}.due`,
    reboot_command: `${buildLogCommand("reboot")}; (sleep 0.5; echo second > ${hostPrefix}.boot) > /dev/null 2>&1 &`,
    boot_time_command: `cat ${hostPrefix}.boot`,
    health_command: `${buildLogCommand("check")}; grep second ${hostPrefix}.boot`,
  });

  expect(code, stdout).toBe(2);
  expect(fleet.executionLog.lines()).toEqual([
    "web001 upgrade",
    "web001 reboot",
    "web001 check",
    "web002 upgrade",
  ]);
  expect(fleet.hosts.map((host) => existsSync(join(fleet.dir, `${host}.drain`)))).toEqual([
    false,
    true,
    false,
  ]);
  expect(JSON.parse(stdout).hosts).toMatchObject({
    web001: { state: "ok" },
    web002: { state: "failed" },
    web003: { state: "cancelled", started: false, error: { code: "play_stopped" } },
  });
});

test("start now, check later collects each host's own backup", async () => {
  await fleet.write("data/precious", "");
  const archive = `${fleet.dir}/{{ inventory_hostname }}.tgz`;
  const { code, stdout } = await runExample("start-now-check-later.yml", {
    source: `${fleet.dir}/data`,
    archive,
    check_every: 0.1,
  });

  expect(code, stdout).toBe(0);
  for (const host of fleet.hosts) {
    const input = readFileSync(join(fleet.dir, `${host}.tgz`));
    expect(execFileSync("tar", ["-tzf", "-"], { input }).toString()).toContain("precious");
    expect(JSON.parse(stdout).hosts[host].steps.at(-1).result.msg).toMatch(`${host}.tgz is written`);
  }
});

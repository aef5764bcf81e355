import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createCleanEnvironment, hostwavePath } from "../../test/fleet/cli.ts";
import { checkGoal, computeMedian, reportFigure } from "../harness/report.ts";
import { ansible, isInstalled } from "../peers/tools.ts";

const HOSTS = 100_000;
const GROUPS = 1000;
const PATTERN = "group*:&region*:!group7";
/** Four times the hosts take four times as long if the time is linear, and sixteen if it is quadratic. */
const MAX_GROWTH = 6;

interface Group {
  name: string;
  hosts: { name: string; address: string }[];
  children: string[];
}

const FORMATS: Record<string, (groups: Group[]) => string> = {
  ini: (groups) =>
    groups
      .flatMap(({ name, hosts, children }) => [
        `[${name}]`,
        ...hosts.map((host) => `${host.name} ansible_host=${host.address}`),
        `[${name}:children]`,
        ...children,
      ])
      .join("\n"),
  yml: (groups) =>
    groups
      .flatMap(({ name, hosts, children }) => [
        `${name}:\n  hosts:`,
        ...hosts.map((host) => `    ${host.name}:\n      ansible_host: ${host.address}`),
        "  children:",
        ...children.map((child) => `    ${child}:`),
      ])
      .join("\n"),
  json(groups) {
    const body = ({ hosts, children }: Group): object => ({
      hosts: Object.fromEntries(hosts.map((host) => [host.name, { ansible_host: host.address }])),
      children: Object.fromEntries(children.map((child) => [child, null])),
    });
    return JSON.stringify(Object.fromEntries(groups.map((group) => [group.name, body(group)])));
  },
};

function generateGroups(size: number): Group[] {
  const empty = (name: string): Group => ({ name, hosts: [], children: [] });
  const groups = Array.from({ length: GROUPS }, (_, n) => empty(`group${n}`));
  const regions = Array.from({ length: 10 }, (_, n) => empty(`region${n}`));
  for (let n = 0; n < size; n++) {
    const address = `10.${n >> 16}.${(n >> 8) & 255}.${n & 255}`;
    groups[n % GROUPS]?.hosts.push({ name: `host${n}.example.com`, address });
  }
  for (const [n, group] of groups.entries()) regions[n % regions.length]?.children.push(group.name);
  return [...groups, ...regions];
}

/** Times `hostwave hosts` and `ansible --list-hosts`, from start to exit. */
export function measureInventory(): void {
  const compared = isInstalled(ansible);
  const directory = mkdtempSync(join(tmpdir(), "hostwave-bench-"));
  try {
    for (const [format, write] of Object.entries(FORMATS)) {
      const file = join(directory, `hosts.${format}`);
      writeFileSync(file, write(generateGroups(HOSTS / 4)));
      const quarter = listWithHostwave(file);
      writeFileSync(file, write(generateGroups(HOSTS)));
      const hostwaveListing = listWithHostwave(file);
      reportFigure(`${format}, ${HOSTS} hosts`, hostwaveListing.seconds, "s");
      checkGoal("  over a quarter of the hosts", hostwaveListing.seconds / quarter.seconds, "times", {
        atMost: MAX_GROWTH,
      });
      if (!compared) continue;

      const ansibleListing = timeListing(file, "ansible", "--list-hosts");
      if (hostwaveListing.hosts !== ansibleListing.hosts)
        throw new Error(`the two lists of hosts differ for ${format}`);
      reportFigure("  Ansible", ansibleListing.seconds, "s");
      checkGoal("  of Ansible's time", (100 * hostwaveListing.seconds) / ansibleListing.seconds, "%", {
        atMost: 10,
      });
    }
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

interface Listing {
  seconds: number;
  hosts: string;
}

function listWithHostwave(file: string): Listing {
  const listOnce = (): Listing => timeListing(file, process.execPath, hostwavePath, "hosts");
  const rounds = [listOnce(), listOnce(), listOnce()] as const;
  return { seconds: computeMedian(rounds.map(({ seconds }) => seconds)), hosts: rounds[0].hosts };
}

function timeListing(file: string, program: string, ...args: string[]): Listing {
  const startMillis = performance.now();
  const { status, error, stdout } = spawnSync(program, [...args, PATTERN, "-i", file], {
    cwd: dirname(file),
    env: createCleanEnvironment(dirname(file)),
    encoding: "utf8",
    maxBuffer: 2 ** 30,
  });
  const seconds = (performance.now() - startMillis) / 1000;
  if (status !== 0) throw new Error(`${program} failed on ${file}: ${error?.message ?? `exit ${status}`}`);
  return { seconds, hosts: String(stdout.match(/host\d+/g)) };
}

// Groups, folds and compares 100,000 results. It is a program of its own, so that the peak memory is its own.
import { compareOutcomes } from "#controller/report/comparison";
import { OutcomeGrouper } from "#controller/report/grouping";
import { compressHostRanges } from "#core/host-list/compress";
import { checkGoal } from "./harness/report.ts";

const HOSTS = 100_000;

const packages = Array.from({ length: 30 }, (_, n) => `package-${n} is already the newest version`).join(
  "\n",
);

const cases: { name: string; groups: number; stdout: (host: string, index: number) => string }[] = [
  {
    name: "three kinds of 1 KB output, each with the host's name",
    groups: 3,
    stdout: (host, index) => `${host}\n${packages}\nkernel 6.1.${index % 97 === 0 ? 0 : (index % 2) + 1}`,
  },
  { name: "every output different", groups: HOSTS, stdout: (_, index) => `up ${index} seconds` },
];

for (const { name, groups: expected, stdout } of cases) {
  const startMillis = performance.now();
  const grouping = new OutcomeGrouper();
  for (let index = 0; index < HOSTS; index++) {
    const host = `web${String(index).padStart(6, "0")}`;
    const result = { changed: true, rc: 0, stdout: stdout(host, index), stderr: "", delta: `0:00:${index}` };
    grouping.add({ host, state: "ok", started: true, result });
  }
  const groups = grouping.getGroups();
  for (const group of groups) compressHostRanges(group.hosts);
  for (const group of groups.slice(1, 10)) compareOutcomes(groups[0] ?? group, group);

  if (groups.length !== expected) throw new Error(`${name}: ${groups.length} groups`);
  checkGoal(name, (performance.now() - startMillis) / 1000, "s", { atMost: 3 });
  checkGoal("  peak memory", process.resourceUsage().maxRSS / 1024, "MB", { atMost: 300 });
}

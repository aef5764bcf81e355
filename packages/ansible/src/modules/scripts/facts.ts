import type { Outcome } from "#core/model/outcome";
import { decodeCapture, isCaptureTruncated } from "#core/model/output";
import { compileGlob } from "#core/text/glob";
import { buildFailure, type ExitedJob } from "./result.ts";

type RawFacts = Partial<Record<string, string>>;

/** By the `ID` of os-release: Ansible's names for the distribution and its family. */
const DISTRIBUTIONS = new Map<string, [name: string, family: string]>([
  ["almalinux", ["AlmaLinux", "RedHat"]],
  ["alpine", ["Alpine", "Alpine"]],
  ["amzn", ["Amazon", "RedHat"]],
  ["arch", ["Archlinux", "Archlinux"]],
  ["centos", ["CentOS", "RedHat"]],
  ["debian", ["Debian", "Debian"]],
  ["fedora", ["Fedora", "RedHat"]],
  ["gentoo", ["Gentoo", "Gentoo"]],
  ["ol", ["OracleLinux", "RedHat"]],
  ["raspbian", ["Debian", "Debian"]],
  ["rhel", ["RedHat", "RedHat"]],
  ["rocky", ["Rocky", "RedHat"]],
  ["sles", ["SLES", "Suse"]],
  ["suse", ["SUSE", "Suse"]],
  ["ubuntu", ["Ubuntu", "Debian"]],
]);

/** `filter` has globs for the facts to keep, with or without `ansible_`. */
export function buildFactsOutcome({ exit, output }: ExitedJob, filter: string[] = []): Outcome {
  if (isCaptureTruncated(output.stdout))
    return buildFailure("no_facts", "The facts are over the limit; raise --max-output.");
  const lines = decodeCapture(output.stdout).matchAll(/^(\w+)=(["']?)(.*)\2$/gm);
  const rawFacts: RawFacts = Object.fromEntries([...lines].map(([, key, , value]) => [key, value]));
  if (exit.rc !== 0 || !rawFacts.uname)
    return buildFailure("no_facts", "The host returned no facts. Fact gathering requires uname.");

  const [system = "", nodename = "", kernel = "", machine = ""] = rawFacts.uname.split(" ");
  const facts = {
    hostname: nodename.split(".")[0],
    nodename,
    system,
    kernel,
    machine,
    architecture: machine.replace(/^i[3-6]86$/, "i386"),
    ...detectDistribution(rawFacts, system, kernel),
    processor_vcpus: Number(rawFacts.cpus) || null,
    memtotal_mb: Math.floor(Number(rawFacts.memory) / 2 ** 20) || null,
    user_id: rawFacts.user,
    user_dir: rawFacts.home,
    date_time: parseDateFacts(rawFacts.date ?? ""),
  };
  const globs = filter.filter(Boolean).map(compileGlob);
  const matchesFilter = (key: string): boolean =>
    globs.length === 0 || globs.some((glob) => glob.test(key) || glob.test(`ansible_${key}`));
  const entries = Object.entries(facts)
    .filter(([key]) => matchesFilter(key))
    .map(([key, value]) => [`ansible_${key}`, value]);
  return {
    state: "ok",
    started: true,
    result: { changed: false, ansible_facts: Object.fromEntries(entries) },
  };
}

function detectDistribution(rawFacts: RawFacts, system: string, kernel: string): Record<string, string> {
  const { ID: id = "", ID_LIKE: like = "", debian = "" } = rawFacts;
  const name = DISTRIBUTIONS.get(id)?.[0] ?? rawFacts.NAME ?? system;
  const familyId = [id, ...like.split(" ")].find((other) => DISTRIBUTIONS.has(other)) ?? "";
  // Debian keeps its point release in a file of its own.
  const version =
    id === "debian" && /^\d/.test(debian) ? debian : (rawFacts.VERSION_ID ?? (id ? "NA" : kernel));
  return {
    distribution: name,
    distribution_version: version,
    distribution_major_version: version.split(".")[0] ?? version,
    distribution_release: rawFacts.VERSION_CODENAME || "NA",
    os_family: DISTRIBUTIONS.get(familyId)?.[1] ?? name,
  };
}

function parseDateFacts(text: string): RawFacts {
  const [epoch = "", date = "", time = "", tz_offset, tz] = text.split(" ");
  if (!/^\d{1,11}$/.test(epoch)) return {};
  const [year, month, day] = date.split("-");
  const [hour, minute, second] = time.split(":");
  const iso8601 = new Date(Number(epoch) * 1000).toISOString().replace(".000", "");
  const iso8601_basic_short = `${date}T${time}`.replace(/[-:]/g, "");
  return {
    epoch,
    date,
    time,
    year,
    month,
    day,
    hour,
    minute,
    second,
    iso8601,
    iso8601_basic_short,
    tz,
    tz_offset,
  };
}

// Which of `setup`'s subsets a play needs. Its minimal set is cheap, and the others are not.

/** The facts of the minimal set, and the `ansible_` variables that are no facts at all. */
const CHEAP = new RegExp(
  `^(${[
    "apparmor|architecture|(proc_)?cmdline|date_time|distribution.*|dns|domain|effective_(user|group)_id|env|fips",
    "fqdn|hostname|kernel.*|local|lsb|machine(_id)?|nodename|os_family|pkg_mgr|python.*|real_(user|group)_id",
    "selinux.*|service_mgr|ssh_.*|system|system_capabilities.*|user.*|userspace_.*|gather_subset|module_setup",
    "become.*|check_mode|collection_name|config_file|connection|dependent_role_names|diff_mode|failed_(task|result)",
    "forks|host|index_var|inventory_sources|job_id|limit|loop.*|managed|package_use|parent_role_.*|pass(word)?",
    "pipelining|play_.*|playbook_python|port|private_key_file|remote_tmp|role_names?|run_tags|search_path|shell_.*",
    "skip_tags|sudo.*|timeout|verbosity|version|.*_interpreter|discovered_interpreter_.*",
  ].join("|")})$`,
);

const SUBSETS: [subset: string, facts: RegExp][] = [
  [
    "hardware",
    /^(bios_.*|board_.*|chassis_.*|cpu.*|device.*|form_factor|lvm|mem.*|mounts|processor.*|product_.*|swap.*|system_vendor|uptime_seconds)$/,
  ],
  ["virtual", /^virtualization_/],
  ["is_chroot", /^is_chroot$/],
  ["loadavg", /^loadavg$/],
  ["iscsi", /^iscsi_iqn$/],
  ["nvme", /^hostnqn$/],
  ["fibre_channel_wwn", /^fibre_channel_wwn$/],
];

/**
 * The `gather_subset` that gives these facts, whose names may have `ansible_` before them or not.
 * A name that is not known may be a network interface's.
 */
export function selectFactSubsets(factNames: Iterable<string> | "any"): string[] {
  if (factNames === "any") return ["all"];
  const subsets = new Set<string>();
  for (const unrendered of factNames) {
    const name = unrendered.replace(/^ansible_/, "");
    // Not every version of Ansible has a subset for these, and it refuses a subset that it lacks.
    if (/^(facts|systemd|facter.*|ohai.*)$/.test(name)) return ["all"];
    if (!CHEAP.test(name)) subsets.add(SUBSETS.find(([, facts]) => facts.test(name))?.[0] ?? "network");
  }
  return ["!all", ...[...subsets].sort()];
}

// Variables that Ansible would have set, and hostwave does not. A task that reads one would fail halfway
// through the play or, behind `is defined`, quietly do something else.

const FACTS = [
  ...["all_ipv4_addresses", "all_ipv6_addresses", "default_ipv4", "default_ipv6", "dns", "domain", "fqdn"],
  ...["interfaces", "eth0", "lo", "devices", "lvm", "mounts", "memfree_mb", "memory_mb", "swaptotal_mb"],
  ...["processor", "processor_cores", "processor_count", "processor_nproc", "processor_threads_per_core"],
  ...["product_name", "product_serial", "product_uuid", "system_vendor", "machine_id", "userspace_bits"],
  ...["virtualization_role", "virtualization_type", "apparmor", "fips", "selinux", "lsb", "kernel_version"],
  ...["cmdline", "loadavg", "uptime_seconds", "pkg_mgr", "service_mgr", "python", "python_version", "local"],
  ...["env", "user_uid", "user_gid", "user_shell", "effective_user_id", "real_user_id"],
];

/** These describe an installed Ansible. */
const OTHERS = ["playbook_python", "version"];

/** What to tell a user who reads this variable and defines it nowhere, if Ansible would have. */
export function describeUnsetVariable(variable: string): string | undefined {
  const name = /^ansible_(.*)/.exec(variable)?.[1] ?? "";
  if (FACTS.includes(name))
    return `hostwave does not gather the fact ${variable}. Register the output of a command that tells it.`;
  return OTHERS.includes(name) ? `hostwave does not set ${variable}. Pass it with -e.` : undefined;
}

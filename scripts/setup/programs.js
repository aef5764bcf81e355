import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";

/** Programs, each with the Debian package that has it. */
export const RUNTIME_PROGRAMS = {
  "redis-server": "redis-server",
  sshd: "openssh-server",
  "ssh-keygen": "openssh-client",
  ps: "procps",
};

export const LINT_PROGRAMS = { shellcheck: "shellcheck" };

export const TEST_PROGRAMS = {
  ...RUNTIME_PROGRAMS,
  ...LINT_PROGRAMS,
  // By its path, since the tests want the oldest Ansible that we support beside any other.
  ...(isInstalled("apt-get") && { "/usr/bin/ansible": "ansible-core" }),
  busybox: "busybox",
  chattr: "e2fsprogs",
  chromium: "chromium",
  fish: "fish",
  getfacl: "acl",
  getfattr: "attr",
  git: "git",
  openssl: "openssl",
  "redis-cli": "redis-tools",
  perl: "perl",
  strace: "strace",
  tcsh: "tcsh",
  tmux: "tmux",
  zsh: "zsh",
  // The tests that need these make users, networks and systemd hosts, and skip unless they run as root.
  ...(process.getuid?.() === 0 && {
    debootstrap: "debootstrap",
    ip: "iproute2",
    sudo: "sudo",
    useradd: "passwd",
  }),
};

export function isInstalled(program) {
  // Servers live in sbin, which an ordinary user's PATH leaves out.
  const more = program === "sshd" ? ["/usr/sbin", "/usr/local/sbin"] : [];
  const directories = [...(process.env.PATH ?? "").split(delimiter), ...more];
  return directories.some((directory) => existsSync(resolve(directory, program)));
}

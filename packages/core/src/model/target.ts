export type HostKeyChecking = "strict" | "accept-new" | "off";

/**
 * How to connect to a host. Unset fields come from the worker's SSH configuration. Paths are read on the
 * worker.
 */
export interface Connection {
  address: string;
  /** The default is ssh2, unless the configuration needs a feature that only OpenSSH has. */
  transport?: "ssh2" | "openssh" | "local";
  port?: number;
  user?: string;
  keyFile?: string;
  keyPassphrase?: string;
  password?: string;
  /** Arguments for `ssh`, such as those of `ansible_ssh_common_args`. */
  sshArgs?: string[];
  sshExecutable?: string;
  sshConfig?: string;
  knownHosts?: string;
  hostKeyChecking?: HostKeyChecking;
  /** Seconds to wait for the login. */
  timeout?: number;
}

/** Run as another user. */
export interface Become {
  user: string;
  password?: string;
  /** sudo when left out. */
  method?: "su" | "doas";
  /** The program and its leading arguments. The default is the name of the method. */
  exe?: string[];
  /** For sudo, they replace `-H`. */
  flags?: string[];
}

/** Where, and as whom, a job runs. */
export interface Destination {
  connection: Connection;
  become?: Become;
  /** `~/.hostwave/jobs` when left out. */
  jobDir?: string;
  /**
   * Ansible's remote temporary directory, which may contain `$NAME`. It holds the job directory unless
   * `jobDir` is set.
   */
  tempDir?: string;
  /** For `shell`, and `raw` as another user, when the task names none. */
  shell?: string;
  /** The first job of a run with a new value opens a new login. Running jobs keep the old one. */
  loginEpoch?: string;
}

/**
 * The working directory and environment of the command that started a run on the local stack. That worker
 * outlives the shell that started it, so its own agent socket, PATH and working directory are stale.
 */
export interface Origin {
  cwd: string;
  env: Record<string, string>;
}

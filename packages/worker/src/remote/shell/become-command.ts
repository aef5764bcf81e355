import type { Become } from "#core/model/target";
import { quoteWord } from "#core/text/shell";

/** Clusters of sudo flags from which `-n` and `-S` are removed, since hostwave controls password prompting. */
const MANAGED_SUDO_FLAGS = /^-[EHPSins]+$/;

/**
 * Returns the command line that starts a shell as the become user. The shell prints `NONCE:ready`, discards one
 * line, and then reads commands. If the become program did not read the password, that is the discarded line, so a
 * password is never executed.
 */
export function buildBecomeCommand(become: Become, nonce: string, terminal: boolean): string[] {
  const { user, password, method = "sudo", exe = [method], flags } = become;
  // It has no "$" and no line break, since "sudo -i" would have the user's login shell expand those.
  const start = `echo ${nonce}:ready; read -r hw_line && exec /bin/sh -s`;
  // sudo may give the shell a terminal of its own. A shell with a terminal for stderr would be interactive.
  const script = terminal ? `stty raw -echo -iexten; ${start} 2>/dev/null` : start;
  const shell = ["/bin/sh", "-c", script];
  switch (method) {
    case "sudo": {
      const promptFlag = password === undefined ? "-n" : "-S";
      const managedFlags = ["-k", promptFlag, "-p", `${nonce}:prompt`, "-u", user, "--"];
      return [...exe, ...(flags ?? ["-H"]).flatMap(stripPromptFlags), ...managedFlags, ...shell];
    }
    case "su":
      return [...exe, ...(flags ?? []), user, "-c", `exec /bin/sh -c ${quoteWord(script)}`];
    case "doas":
      // doas reads a password only from a terminal, and trying without one would count as a failed login.
      return [...exe, ...(flags ?? []), ...(terminal ? [] : ["-n"]), "-u", user, ...shell];
  }
}

function stripPromptFlags(flag: string): string[] {
  if (flag === "--non-interactive" || flag === "--stdin") return [];
  if (!MANAGED_SUDO_FLAGS.test(flag)) return [flag];
  const rest = flag.replace(/[Sn]/g, "");
  return rest === "-" ? [] : [rest];
}

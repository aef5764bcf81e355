import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { hostwavePath } from "../fleet/cli.ts";

const command = `"${process.execPath}" "${hostwavePath}"`;

/** Each loads the completions as the help says to, and asks them about `hostwave run --max-r`. */
const sessions = {
  bash: `hostwave() { ${command} "$@"; }; source <(hostwave completion bash)
    COMP_WORDS=(hostwave run --max-r); COMP_CWORD=2; _hostwave; printf '%s\\n' "\${COMPREPLY[@]}"`,
  zsh: `hostwave() { ${command} "$@"; }; compdef() { completer=$1; }; compadd() { print -l -- \${(P)2}; }
    source <(hostwave completion zsh); words=(hostwave run --max-r); CURRENT=3; $completer`,
  fish: `function hostwave; ${command} $argv; end; hostwave completion fish | source
    complete -C 'hostwave run --max-r'`,
};

test.for(Object.entries(sessions))("%s completes a command's flags", ([shell, session], { skip }) => {
  const { stdout, error } = spawnSync(shell, [shell === "fish" ? "-Nc" : "-fc", session], {
    encoding: "utf8",
  });
  if (error) skip(`${shell} is not installed`);
  expect(stdout).toBe("--max-running\n--max-running-per\n");
});

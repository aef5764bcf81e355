// `npm start`: runs jobs on a few real sshd hosts on loopback, then removes all that it made.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { hostwavePath } from "../test/fleet/cli.ts";
import { createTestProject } from "../test/fleet/project.ts";

await using project = await createTestProject({ hosts: 4 });

// Ctrl-C reaches the command in the foreground, whose failure then leads to the clean-up.
process.on("SIGINT", () => {});

async function runInForeground(file: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<unknown> {
  const { TERM, NO_COLOR } = process.env;
  const options = {
    cwd: project.dir,
    env: { ...project.env, TERM, NO_COLOR, ...env },
    stdio: "inherit",
  } as const;
  const [code] = await once(spawn(file, args, options), "exit");
  return code;
}

async function showCommand(caption: string, ...args: string[]): Promise<boolean> {
  const words = args.map((word) => (/^[\w-]+$/.test(word) ? word : `'${word}'`));
  console.log(`\n# ${caption}\n$ hostwave ${words.join(" ")}`);
  return (await runInForeground(process.execPath, [hostwavePath, ...args])) === 0;
}

async function runTour(): Promise<boolean> {
  const hello = 'echo "hello from $HOSTWAVE_HOST"';
  const slow = "sleep 2; echo done";
  return (
    (await showCommand("Run a command on every host.", "run", "all", "--", hello)) &&
    (await showCommand(
      "Start a slower job, with a time limit, and leave.",
      "run",
      "all",
      "-B",
      "60",
      "-d",
      "--",
      slow,
    )) &&
    (await showCommand("Come back for the results.", "attach", "last"))
  );
}

async function openShell(): Promise<void> {
  await project.write("bin/hostwave", '#!/bin/sh\nexec "$DEMO_NODE" "$DEMO_HOSTWAVE" "$@"\n', 0o755);
  console.log(
    "\nThis shell knows the hosts. Try `hostwave run all -- uptime` or `hostwave serve`, then `exit`.",
  );
  await runInForeground("/bin/sh", [], {
    PATH: `${project.dir}/bin:${project.env.PATH}`,
    PS1: "demo$ ",
    DEMO_NODE: process.execPath,
    DEMO_HOSTWAVE: hostwavePath,
  });
}

console.log(
  `${project.hosts.length} hosts are up: a real sshd on port ${project.sshd.port}, at one loopback address each.`,
);
if (!(await runTour())) process.exitCode = 1;
else if (process.argv.includes("--shell")) await openShell();
else console.log("\nTo try your own commands on these hosts: npm start -- --shell");

// Runs every case with the `ansible-playbook` on PATH, over a real sshd, and writes what it did to
// recorded.json. Run it as root after changing a playbook: node scripts/run.js test/play/record.ts [CASE...]
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createCleanEnvironment } from "../fleet/cli.ts";
import { Program, type ProgramResult } from "../fleet/program.ts";
import { startSshd } from "../fleet/sshd.ts";
import { cases, type PlaybookEffects, prepareCase, recordingsFile } from "./cases.ts";

await using sshd = await startSshd();

function runAnsiblePlaybook(args: string[]): Promise<ProgramResult> {
  const env = {
    ...createCleanEnvironment(sshd.home),
    ANSIBLE_PIPELINING: "1",
    ANSIBLE_PYTHON_INTERPRETER: "/usr/bin/python3",
    ANSIBLE_ASYNC_DIR: join(sshd.dir, "async"),
    ANSIBLE_REMOTE_TEMP: join(sshd.dir, "tmp"),
    ANSIBLE_SSH_ARGS: "-o ControlMaster=auto -o ControlPersist=5",
  };
  return new Program("ansible-playbook", args, { env }).finished;
}

const requestedCases = process.argv.slice(2);
const previousRecordings = existsSync(recordingsFile)
  ? JSON.parse(await readFile(recordingsFile, "utf8")).cases
  : {};
const recorded: Record<string, PlaybookEffects> = {};
for (const name of cases) {
  if (requestedCases.length > 0 && !requestedCases.includes(name)) {
    recorded[name] = previousRecordings[name];
    continue;
  }
  await using preparedCase = await prepareCase(sshd, name);
  const { stdout, stderr, code } = await runAnsiblePlaybook(preparedCase.args);
  if (!stdout.includes("PLAY RECAP")) throw new Error(`${name} did not run:\n${stdout}${stderr}`);
  recorded[name] = await preparedCase.readEffects(stdout);
  console.log(`${name}: exit ${code}${requestedCases.length > 0 ? `\n${stdout}` : ""}`);
}
const version = (await runAnsiblePlaybook(["--version"])).stdout.split("\n")[0];
await writeFile(recordingsFile, `${JSON.stringify({ version, cases: recorded }, null, 2)}\n`);

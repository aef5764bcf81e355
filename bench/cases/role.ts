// Times an idempotent public role on a systemd host with added latency. The role is not part of the project.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { getTestAnsible } from "../../test/fleet/ansible.ts";
import { killProcessesWithHome } from "../../test/fleet/processes.ts";
import { startSystemdFleet } from "../../test/systemd-hosts/fleet.ts";
import { systemdHostsSkipReason } from "../../test/systemd-hosts/hosts.ts";
import { getProgramArguments } from "../harness/programs.ts";
import { checkGoal, reportFigure } from "../harness/report.ts";
import { compareRunners, type PlaybookRunner } from "../peers/playbook-runners.ts";

const ROUND_TRIP_MILLIS = 50;
const PORT = 2222;
const ROUNDS = 3;

/** The role is applied once, before any play is timed. */
export async function measureRole(): Promise<void> {
  const { BENCH_PLAYBOOK, ANSIBLE_ROLES_PATH } = process.env;
  if (!BENCH_PLAYBOOK) return console.log("skipped, since BENCH_PLAYBOOK names no playbook");
  if (systemdHostsSkipReason) return;
  const playbook = resolve(BENCH_PLAYBOOK);
  const ansible = getTestAnsible();
  await using fleet = await startSystemdFleet({ workers: 0, env: { ...ansible.env, ANSIBLE_ROLES_PATH } });
  const [{ address }] = fleet.hosts;
  const relay = [...getProgramArguments("distance.ts"), `${PORT}`, `${address}:22`, `${ROUND_TRIP_MILLIS}`];
  await fleet.startProgram(process.execPath, relay).waitFor("listening");
  const inventory = readFileSync(fleet.inventory, "utf8");
  await fleet.write("hosts.ini", inventory.replace(address, `10.77.0.1 ansible_port=${PORT}`));

  const local = { env: { HOSTWAVE_REDIS_URL: undefined, HOSTWAVE_SECRET: undefined } };
  const pipelined = { env: { HOME: join(fleet.dir, "ansible"), ANSIBLE_PIPELINING: "1" } };
  const hostwaveRunner: PlaybookRunner = {
    name: "hostwave",
    play: () => fleet.hostwave(["play", playbook], local),
    disconnect: async () => void (await fleet.hostwave(["local", "stop"], local)),
  };
  const ansibleRunner: PlaybookRunner = {
    name: "ansible-playbook",
    play: () => fleet.startProgram(join(ansible.bin, "ansible-playbook"), [playbook], pipelined).finished,
    disconnect: () => killProcessesWithHome(pipelined.env.HOME),
  };

  console.log(/^h1 +: .*/m.exec((await hostwaveRunner.play(playbook)).stdout)?.[0]);
  await hostwaveRunner.disconnect();
  const isDone = (stdout: string): boolean => / ok=\d+ +changed=0 /.test(stdout);
  const runners = [hostwaveRunner, ansibleRunner];
  const getSpeedup = await compareRunners(runners, { playbook, rounds: ROUNDS, playTwice: runners, isDone });
  reportFigure(
    "hostwave over ansible-playbook, with no login or local stack yet",
    getSpeedup(hostwaveRunner, ansibleRunner),
    "times",
  );
  checkGoal("playing again", getSpeedup(hostwaveRunner, ansibleRunner, "again"), "times", { atLeast: 5 });
}

import { createTestProject } from "../../test/fleet/project.ts";
import { SSHD } from "../harness/fleet.ts";
import { checkGoal } from "../harness/report.ts";
import { compareRunners, createAnsibleRunner, createHostwaveRunner } from "../peers/playbook-runners.ts";

const HOSTS = 50;
const STEPS = 10;
const ROUNDS = 3;

/** Each round starts the local stack and logs in to every host anew, as a first play would. */
export async function measureShellPlay(): Promise<void> {
  await using project = await createTestProject({ hosts: HOSTS, sshd: SSHD });
  const tasks = Array.from({ length: STEPS }, (_, step) => ({
    shell: `echo {{ inventory_hostname }} ${step} >> ${project.executionLog.path}`,
  }));
  const playbook = await project.write(
    "site.yml",
    JSON.stringify([{ hosts: "all", gather_facts: false, tasks }]),
  );

  let plays = 0;
  const isDone = (): boolean => project.executionLog.lines().length === ++plays * HOSTS * STEPS;
  console.log(`${STEPS} shell steps on ${HOSTS} hosts`);
  const [hostwaveRunner, ansibleRunner] = [createHostwaveRunner(project), createAnsibleRunner(project)];
  const getSpeedup = await compareRunners([hostwaveRunner, ansibleRunner], {
    playbook,
    rounds: ROUNDS,
    isDone,
  });
  checkGoal("hostwave over ansible-playbook", getSpeedup(hostwaveRunner, ansibleRunner), "times", {
    atLeast: 20,
  });
}

import type { TestProject } from "../fleet/project.ts";

/** Writes a jobs file, and returns its path. `patch` fails on web002 until the file `fixed` exists. */
export async function writeJobs(project: TestProject): Promise<string> {
  const tasks = [
    { name: "Count the start", shell: project.executionLog.append },
    {
      name: "Write the version",
      copy: { content: "{{ version }}\n", dest: `${project.sshd.home}/{{ inventory_hostname }}.version` },
    },
    {
      block: [{ name: "Try the mirror", command: "false" }],
      rescue: [{ name: "Fall back", debug: { msg: "using the origin" } }],
    },
    {
      name: "Restart the service",
      shell: `[ $HOSTWAVE_HOST != web002 ] || [ -e ${project.dir}/fixed ] || { echo port in use >&2; exit 1; }`,
    },
  ];
  await project.write(
    "patch.yml",
    JSON.stringify([{ name: "Patch", hosts: "all", gather_facts: false, tasks }]),
  );
  const shared = { inventory: project.inventory, starters: ["web-team"] };
  const jobs = {
    patch: {
      ...shared,
      description: "Weekly patches",
      playbook: "patch.yml",
      batches: [1, "100%"],
      schedule: "0 2 29 2 *",
      parameters: {
        version: { type: "string", pattern: "[0-9.]+", default: "1.0" },
        reboot: { type: "boolean", default: false },
      },
      approvers: ["change-board"],
    },
    greet: {
      ...shared,
      pattern: "web001",
      module: "shell",
      args: "echo {{ word | quote }}; false",
      parameters: { word: { type: "string", pattern: ".*", default: "hello" } },
    },
  };
  return project.write("jobs.yml", JSON.stringify({ jobs }));
}

import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject } from "../../../../test/play/simulate.ts";
import type { PlayOptions } from "../api/options.ts";
import { outlinePlaybook } from "./outline.ts";
import { loadPlaybook } from "./playbook.ts";

async function createOptions(files: Record<string, unknown>, options: Partial<PlayOptions> = {}) {
  const dir = await createProject({ hosts: "a\nb\nc\n", ...files });
  return { playbook: join(dir, "site.yml"), inventory: join(dir, "hosts"), ...options };
}

/** Returns the plan, with the project's directory removed from every path and message. */
async function loadTestPlan(files: Record<string, unknown>, overrides: Partial<PlayOptions> = {}) {
  const options = await createOptions(files, overrides);
  const stripProjectPath = (text: string) =>
    text.replaceAll(options.playbook.replace("/site.yml", ""), "").replaceAll(/(?<=[ "])\/(?=\w)/g, "");
  return loadPlaybook(options).then(
    ({ plan }) => JSON.parse(stripProjectPath(JSON.stringify(plan))),
    (error) => Promise.reject(new Error(stripProjectPath(error.message))),
  );
}

const listStoredFiles = async (files: Record<string, unknown>) =>
  Object.entries((await loadTestPlan(files)).snapshot)
    .flatMap(([path, { payload }]) => (payload ? path : []))
    .sort();

const withTask = (task: string, play = "") => ({
  "site.yml": `- hosts: all\n  gather_facts: no\n  tasks:\n    - ${task}\n  ${play}\n`,
});

test("every error is reported at once, with its file and line, even in tasks that tags leave out", async () => {
  const playbook = `
- hosts: all
  roles: [web]
  tasks:
    - { atp: name=nginx, tags: other }
    - block:
        - command: echo {{ x | frobnicate }}
    - name: A typo
      ping:
      regster: r
      when: r is shiny
    - import_tasks: more.yml
    - template: src=conf.j2 dest=/etc/conf
`;
  const files = {
    "site.yml": playbook,
    "more.yml": "- ping:\n  wen: true\n",
    "templates/conf.j2": "a\n{% if b | nope %}\n{% endif %}",
  };
  const error = await loadTestPlan(files, { tags: ["other"] }).catch((it) => it);
  expect(error.message.split("\n")).toEqual([
    "The playbook has 7 problems, so nothing ran:",
    ...[
      /site.yml:3: there is no role named "web"/,
      /site.yml:5: .*atp/,
      /site.yml:7: .*frobnicate/,
      /site.yml:10: "regster" is not a keyword of a task/,
      /site.yml:11: .*shiny/,
      /more.yml:2: "wen" is not a keyword of a task/,
      /templates\/conf.j2:2: .*nope/,
    ].map((line) => expect.stringMatching(line)),
  ]);
});

test.for([
  ["name: nothing", "", "4: this task names no module"],
  ["{ ping: , shell: id }", "", "one module"],
  ["shell: [a]", "", "takes text or a mapping"],
  ["copy: dest=/a", "", "copy needs src or content"],
  ["copy: src=missing dest=/a", "", "cannot find missing"],
  ["copy: src={{ inventory_hostname }} dest=/a", "", "cannot find a"],
  ["debug: mesg=hello", "", "debug does not take mesg"],
  ["assert: { that: [a ==] }", "", "site.yml:4: "],
  ["set_fact: { a-b: 1 }", "", "cannot set"],
  ["{ ping: , notify: nobody }", "", 'no handler of this play is named "nobody"'],
  ["{ ping: , retries: -1 }", "", "retries must be a number"],
  ["{ ping: , become: maybe }", "", "become must be true or false"],
  ["{ ping: , loop: users }", "", "loop takes a list"],
  ["{ ping: , when: { a: b } }", "", "when takes conditions"],
  ["{ debug: , async: 5 }", "", "cannot be run with async"],
  ["{ ping: , run_once: yes }", "strategy: free", "needs strategy: linear"],
  ["{ import_tasks: site.yml, loop: [1] }", "", "cannot have a loop"],
  ["import_tasks: site.yml", "", "site.yml:1: "],
  ["{ include_tasks: more.yml, become: yes }", "", 'does not apply "become" to the included tasks'],
  ["include_tasks: missing.yml", "", "cannot find missing.yml"],
  ["include_role: { name: missing }", "", 'there is no role named "missing"'],
  ["{ ping: , sudo: yes }", "", "Ansible has removed it: use become"],
  ["{ ping: , debugger: always }", "", '"debugger" is not supported'],
  ["{ ping: , with_nonsense: [] }", "", "nonsense"],
  ["{ ping: , timeout: 99999999999 }", "", "timeout must be 0, or from"],
  ["{ ping: , async: 99999999999 }", "", "async must be 0, or from"],
  ["community.general.ufw: state=enabled", "", "site.yml:4: "],
  [
    "command: ping {{ ansible_default_ipv4.address }}",
    "",
    "4: hostwave does not gather the fact ansible_default_ipv4",
  ],
  ["{ ping: , when: ansible_facts.selinux is defined }", "", "the fact ansible_selinux"],
  ["debug: var=a", `vars: { a: "{{ hostvars.b['ansible_facts']['fqdn'] }}" }`, "the fact ansible_fqdn"],
  ["meta: refresh_inventory", "", "is not supported"],
  ["ping:", "serial: 150%", "5: serial must be"],
  ["ping:", "strategy: debug", "linear, free or host_pinned"],
  ["ping:", "max_fail_percentage: 101", "over 100"],
  ["ping:", "vars_files: [missing.yml]", "cannot find missing.yml"],
  ["debug: var=a", "vars: { a: '{{ b | nope }}' }", "the variable a, which this task reads"],
  ["debug: { msg: !vault '$ANSIBLE_VAULT;1.1;AES256 00' }", "", "vault"],
] as const)("%s %s is refused", async ([task, play, message]) => {
  await expect(loadTestPlan(withTask(task, play))).rejects.toThrow(message);
});

test.for([
  ["", "there is no play here"],
  ["hosts: all", "expected a list of plays"],
  ["- just text", "a play must be a mapping"],
  ["- hosts: [", "not valid YAML"],
  ["- hosts: '{{ missing }}'", "'missing' is undefined"],
] as const)("the file %j is no playbook", async ([text, message]) => {
  await expect(loadTestPlan({ "site.yml": text })).rejects.toThrow(message);
});

test("an unknown filter is found in an inventory variable, if a task reads it", async () => {
  const files = { "group_vars/all.yml": "a: '{{ b }}'\nb: '{{ 1 | nope }}'\n" };
  await expect(loadTestPlan({ ...files, ...withTask("debug: var=a") })).rejects.toThrow(
    /site.yml:4: the variable b.*nope/,
  );
  await expect(loadTestPlan({ ...files, ...withTask("ping:") })).resolves.toBeDefined();
});

test("a fact that we do not gather can come from the inventory", async () => {
  const files = { "group_vars/all.yml": "ansible_fqdn: a.example\n", ...withTask("debug: var=ansible_fqdn") };
  await expect(loadTestPlan(files)).resolves.toBeDefined();
});

test("a fact that we do not gather is reported once, however many tasks inherit it", async () => {
  const files = withTask("ping:\n    - ping:", "environment: { PATH: '{{ ansible_env.PATH }}:/opt' }");
  await expect(loadTestPlan(files)).rejects.toThrow(/has a problem.*\n.*ansible_env/);
});

test("a tag that no task has is warned of", async () => {
  const warnings = [];
  const choice = { tags: ["untagged", "boot"], skipTags: ["bot"] };
  await loadTestPlan(withTask("{ ping: , tags: boot }"), {
    ...choice,
    onWarning: (text) => warnings.push(text),
  });
  expect(warnings).toEqual(['No task has the tag "bot".']);
});

test("only the inventory variables that a template can reach are stored", async () => {
  const files = { "group_vars/all.yml": "a: '{{ b }}'\nb: wanted\nc: private\nansible_port: 2\n" };
  const {
    inventories: [inventory],
  } = await loadTestPlan({ ...files, ...withTask("debug: var=a") });
  expect(Object.keys(inventory.groupSets[0]?.variables ?? {})).toEqual(["a", "b", "ansible_port"]);
});

test("conventional directories are stored, and files beside the playbook only if a path can resolve to them", async () => {
  const files = { "files/other": "1", "Debian.conf": "2", password: "3", "templates/.git/config": "4" };
  expect(
    await listStoredFiles({ ...files, ...withTask("copy: src={{ ansible_os_family }}.conf dest=/a") }),
  ).toEqual(["Debian.conf", "files/other", "site.yml"]);
  expect(
    await listStoredFiles({ ...files, ...withTask("copy: src={{ ansible_os_family }} dest=/a") }),
  ).toEqual(["files/other", "site.yml"]);
});

test("a large file in a conventional directory is stored only if a path can resolve to it", async () => {
  const files = { "files/image.iso": Buffer.alloc(5 * 2 ** 20) };
  expect(await listStoredFiles({ ...files, ...withTask("ping:") })).toEqual(["site.yml"]);
  expect(
    await listStoredFiles({ ...files, ...withTask("copy: src={{ ansible_system }}.iso dest=/a") }),
  ).toContain("files/image.iso");
});

test("what lookups and included templates read is stored, wherever it is", async () => {
  const files = {
    "keys/ana.pub": "1",
    "keys/bo.pub": "2",
    "parts/head.j2": "3",
    "page.j2": "{% include 'parts/head.j2' %}",
  };
  const task = `{ template: src=page.j2 dest=/a, when: "key != ''", vars: { who: ana, key: "{{ lookup('file', 'keys/' ~ who ~ '.pub') }}" } }`;
  expect(await listStoredFiles({ ...files, ...withTask(task) })).toEqual([
    "keys/ana.pub",
    "page.j2",
    "parts/head.j2",
    "site.yml",
  ]);
});

test("of the environment, only what the playbook names is stored", async () => {
  const { env } = await loadTestPlan(withTask(`debug: msg={{ lookup('env', 'HOSTWAVE_ANSIBLE') }}`));
  expect(env).toEqual({ HOSTWAVE_ANSIBLE: "none" });
});

test("an error in a file that a templated include can resolve to is reported before the run", async () => {
  const files = {
    "tasks/on-Debian.yml": "- ping:\n  wen: x\n",
    ...withTask("include_tasks: tasks/on-{{ ansible_os_family }}.yml"),
  };
  await expect(loadTestPlan(files)).rejects.toThrow('tasks/on-Debian.yml:2: "wen" is not a keyword');
});

test("a conditional task whose collection is missing is warned of by a syntax check", async () => {
  const warnings = [];
  const files = withTask("{ no_such.collection.thing: , when: ansible_system == 'Plan9' }");
  await outlinePlaybook(await createOptions(files, { onWarning: (text) => warnings.push(text) }), "syntax");
  expect(warnings).toEqual([expect.stringMatching(/site.yml:4: .*fails if it is reached/)]);
});

test("a dry run shows handlers, and is refused when no host matches", async () => {
  const files = withTask("{ ping: , notify: h }", "handlers: [{ name: h, shell: restart }]");
  const { plays } = await outlinePlaybook(await createOptions(files), "commands");
  expect(plays[0].handlers).toMatchObject([{ name: "h", commands: { a: ["restart"] } }]);
  await expect(outlinePlaybook(await createOptions(files, { limit: "a:!a" }), "commands")).rejects.toThrow(
    "no host matches",
  );
});

test("a prompt is not asked for a variable that is given, and needs an answer or a default", async () => {
  const files = withTask("debug: var=who", "vars_prompt: [{ name: who, private: false }]");
  expect((await loadTestPlan(files, { onPrompt: () => "ana" })).plays[0].vars).toEqual({ who: "ana" });
  expect(
    (await loadTestPlan(files, { extraVars: ["who=bo"], onPrompt: expect.unreachable })).plays[0].vars,
  ).toEqual({});
  await expect(loadTestPlan(files)).rejects.toThrow("Pass it with -e");
});

test.for([
  [2, [[0, 1], [2]]],
  ["10%", [[0], [1], [2]]],
  ["[1, 0]", [[0], [1, 2]]],
  ["'{{ size }}'", [[0, 1], [2]]],
] as const)("serial: %s batches the hosts as Ansible does", async ([serial, batches]) => {
  const { plays } = await outlinePlaybook(
    await createOptions(withTask("ping:", `serial: ${serial}`), { extraVars: ["size=2"] }),
    "hosts",
  );
  expect(plays[0]?.batches).toEqual(batches.map((batch) => batch.map((index) => "abc"[index])));
});

test("a byte order mark, CRLF and UTF-16 read like a clean file", async () => {
  const clean = withTask("shell: |\n        one\n        two");
  const text = `\uFEFF${clean["site.yml"].replaceAll("\n", "\r\n")}`;
  const { nodes } = await loadTestPlan(clean);
  expect((await loadTestPlan({ "site.yml": text })).nodes).toEqual(nodes);
  expect((await loadTestPlan({ "site.yml": Buffer.from(text, "utf16le") })).nodes).toEqual(nodes);
});

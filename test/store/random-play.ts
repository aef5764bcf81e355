/**
 * Generates a random playbook. Each shell task is named for its kind and a number. Its command contains a marker,
 * `@NAME/HOST/ITEMS@`, that is unique to the step, host and loop item, so a repeated marker means a repeated step.
 */
export class RandomPlay {
  /** By name, as JSON. The playbook is `site.yml`. */
  readonly files: Record<string, string> = {};
  /** The names of the shell tasks inside `always` sections. */
  readonly alwaysTaskNames = new Set<string>();
  #alwaysDepth = 0;
  readonly #pick: <Item>(items: Item[]) => Item;
  #count = 0;
  #handlers = [];
  #linear = true;
  #stage = 1;

  readonly #hasRunOnce: boolean;

  /** With `hasRunOnce`, every play is linear and has a `run_once` step right after its first task. */
  constructor(pick, { hasRunOnce = false } = {}) {
    this.#hasRunOnce = hasRunOnce;
    this.#pick = pick;
    const plays = Array.from({ length: pick([1, 1, 2]) }, (_, at) => this.#play(at));
    this.files["site.yml"] = JSON.stringify(plays);
  }

  #play(number) {
    this.#stage = 2 * number + 1;
    this.#handlers = [this.#shell("handler", []), this.#shell("handler", [])];
    this.#linear = this.#hasRunOnce || this.#pick([true, true, false]);
    return {
      hosts: "all",
      gather_facts: false,
      strategy: this.#linear ? "linear" : "free",
      force_handlers: this.#pick([false, true]),
      tasks: [
        this.#shell("first", []),
        ...(this.#hasRunOnce ? [this.#runOnce()] : []),
        ...this.#tasks(2, []),
      ],
      handlers: this.#handlers,
    };
  }

  #runOnce() {
    const isLoop = this.#pick([false, true]);
    const task = this.#shell(`once-in-${this.#stage}-`, isLoop ? ["item"] : []);
    return { ...task, run_once: true, ...(isLoop && { loop: ["x", "y"] }) };
  }

  /** `loops` names the loop variables of the includes around these tasks. */
  #tasks(depth, loops) {
    return Array.from({ length: this.#pick([1, 2, depth + 1]) }, () => this.#task(depth, loops)).flat();
  }

  #task(depth, loops) {
    const shell = (kind, more = []) => this.#shell(kind, [...loops, ...more]);
    const kinds = [
      () => ({
        ...shell("step"),
        notify: this.#pick(this.#handlers).name,
        ignore_errors: this.#pick([false, true]),
      }),
      () => ({ ...shell("step"), when: `rack != ${this.#pick([0, 1, 2])}` }),
      () => ({ ...shell("loop", ["item"]), loop: ["x", "y"], ignore_errors: this.#pick([false, true]) }),
      () => this.#background(shell("background")),
      ...(this.#linear
        ? [() => ({ ...shell(`once-in-${this.#stage}-`), run_once: true, register: "once" })]
        : []),
      ...(depth > 0 ? [() => this.#block(depth - 1, loops), () => this.#include(depth - 1, loops)] : []),
    ];
    return this.#pick(kinds)();
  }

  #shell(kind, loops) {
    const name = `${kind}${this.#count++}`;
    if (this.#alwaysDepth > 0) this.alwaysTaskNames.add(name);
    return {
      name,
      shell: `work @${name}/{{ inventory_hostname }}/${loops.map((it) => `{{ ${it} }}`).join("-")}@`,
    };
  }

  #background(task) {
    const ask = {
      name: `ask-${task.name}`,
      async_status: { jid: "{{ job.ansible_job_id }}" },
      register: "asked",
      until: "asked.finished",
      retries: 6,
      delay: 0,
      ignore_errors: true,
    };
    return [{ ...task, async: 100, poll: 0, register: "job" }, ...this.#pick([[], [ask], [ask]])];
  }

  #block(depth, loops) {
    const parts = this.#pick([["rescue"], ["always"], ["rescue", "always"]]);
    const sections = ["block", ...parts].map((part) => {
      this.#alwaysDepth += Number(part === "always");
      const tasks = this.#tasks(depth, loops);
      this.#alwaysDepth -= Number(part === "always");
      return [part, tasks];
    });
    return Object.fromEntries(sections);
  }

  /** Half of the includes take hosts of different racks to different files. */
  #include(depth, loops) {
    const name = `include${this.#count++}`;
    const looped = this.#pick([false, true]);
    const choices = this.#pick([1, 2]);
    for (let choice = 0; choice < choices; choice++)
      this.files[`tasks/${name}-${choice}.yml`] = JSON.stringify(
        this.#tasks(depth, looped ? [...loops, name] : loops),
      );
    return {
      include_tasks: `tasks/${name}-{{ rack % ${choices} }}.yml`,
      ...(looped && { loop: ["p", "q"], loop_control: { loop_var: name } }),
    };
  }
}

/** The words of a request, as `core/src/text/shell.ts` quotes them. */
const WORD = /'((?:[^']|'\\'')*)'(?= |$)/g;
const TOKEN = "5f0c2a9e7b414d63";
const TICKS_PER_MILLI = 0.1;

interface Job {
  seconds: number;
  stdout: string;
  rc: number;
  stopped: "" | "cancel";
  /** Set while it runs. */
  timer?: NodeJS.Timeout;
}

type Fields = (string | number)[];

/**
 * Responds as `remote/session` does, without processes or files. In a command it interprets `sleep SECONDS`,
 * `echo WORDS` and `exit CODE`, and ignores the rest. Every Ansible module is already cached, and reports no
 * change.
 */
export class SimulatedHost {
  readonly #notifyExit: (jid: string, result: string) => void;
  readonly #jobs = new Map<string, Job>();

  constructor(notifyExit: (jid: string, result: string) => void) {
    this.#notifyExit = notifyExit;
  }

  handleRequest(call: string): Fields {
    const words = parseWords(call);
    const [path = ""] = words;
    const [name] = call.split(" ", 1);
    switch (name) {
      case "hw_open_session":
        return ["ready"];
      case "hw_inspect_host":
        return ["identity", "root", "/jobs", "simulated", "boot", Math.floor(Date.now() * TICKS_PER_MILLI)];
      case "hw_check_cache":
        return ["missing"];
      case "hw_launch_job":
        return this.#launch(parseWords(words[1] ?? "")[0] ?? "", parseWords(words[2] ?? "")[2] ?? "");
      case "hw_poll_job":
        return this.#poll(path);
      case "hw_withdraw_job":
        return this.#withdraw(path, words[5] === "cancel");
      case "hw_send_file_range":
        return ["missing"];
      case "hw_list_runs":
        return [];
      default:
        throw new Error(`a simulated host cannot answer ${name}`);
    }
  }

  #launch(path: string, script: string): Fields {
    if (this.#jobs.has(path)) return this.#poll(path);
    const command = script.slice(script.lastIndexOf("\nhw_exec ")).replaceAll("'", "");
    const isModule = script.includes("\nhw_call=");
    const text = isModule ? '{"changed": false}' : /\becho ([^;]*)/.exec(command)?.[1];
    const job: Job = {
      seconds: Number(/\bsleep ([\d.]+)/.exec(command)?.[1] ?? 0),
      stdout: text === undefined ? "" : `${text}\n`,
      rc: Number(/\bexit (\d+)/.exec(command)?.[1] ?? 0),
      stopped: "",
    };
    this.#jobs.set(path, job);
    job.timer = setTimeout(() => this.#end(path, job), job.seconds * 1000);
    return ["running"];
  }

  #withdraw(path: string, cancel: boolean): Fields {
    const job = this.#jobs.get(path);
    if (!job) return ["withdrawn"];
    if (cancel && job.timer) this.#end(path, Object.assign(job, { stopped: "cancel", rc: -15 }));
    return this.#poll(path);
  }

  #end(path: string, job: Job): void {
    clearTimeout(job.timer);
    job.timer = undefined;
    const fields = [job.rc, getTicks(job), "", Buffer.byteLength(job.stdout), job.stdout, 0, ""];
    const result = ` ${TOKEN} ${fields.join(`${TOKEN},`).replaceAll("\n", `${TOKEN};`)}${TOKEN},`;
    this.#notifyExit(path.slice(path.lastIndexOf("/") + 1), job.stopped ? "" : result);
  }

  #poll(path: string): Fields {
    const job = this.#jobs.get(path);
    if (!job) return ["absent"];
    if (job.timer) return ["running"];
    return [
      "exited",
      job.rc,
      job.stopped,
      0,
      "",
      getTicks(job),
      ...encodeCapture(job.stdout),
      ...encodeCapture(""),
    ];
  }
}

function getTicks({ seconds }: Job): number {
  return Math.round(seconds * 1000 * TICKS_PER_MILLI);
}

function parseWords(text: string): string[] {
  return [...text.matchAll(WORD)].map(([, word = ""]) => word.replaceAll("'\\''", "'"));
}

function encodeCapture(text: string): Fields {
  const size = Buffer.byteLength(text);
  return [size, "text", size, text, ""];
}

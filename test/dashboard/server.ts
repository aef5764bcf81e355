import type { Program } from "../fleet/program.ts";
import type { TestProject } from "../fleet/project.ts";

export interface ApiResponse {
  status: number;
  headers: Headers;
  // biome-ignore lint/suspicious/noExplicitAny: whatever JSON the server sent
  body: any;
}

export interface Server {
  readonly process: Program;
  readonly url: string;
  readonly links: { operator: string; reader: string };
  readonly tokens: { operator: string; reader: string };
  /** A request as the operator. */
  fetch(path: string, init?: RequestInit): Promise<Response>;
  /** Reads a path under /api/v1, or posts `body` to it. */
  api(path: string, body?: unknown, token?: string): Promise<ApiResponse>;
}

/** Starts the built `hostwave serve` with the project's inventory, on a free port unless `args` name one. */
export async function startServer(project: TestProject, args: string[] = []): Promise<Server> {
  const process = project.spawn(["serve", "--port", "0", "-i", project.inventory, ...args]);
  const [, operator = "", reader = ""] = await process.waitFor(/operator: +(\S+)\n.*read-only: +(\S+)\n/);
  const extractToken = (link: string): string => new URL(link).searchParams.get("token") ?? "";
  const server: Server = {
    process,
    url: new URL(operator).origin,
    links: { operator, reader },
    tokens: { operator: extractToken(operator), reader: extractToken(reader) },
    fetch: (path, init) =>
      fetch(server.url + path, {
        redirect: "manual",
        ...init,
        headers: { authorization: `Bearer ${server.tokens.operator}`, ...init?.headers },
      }),
    async api(path, body, token = server.tokens.operator) {
      const headers = { authorization: `Bearer ${token}` };
      const post = {
        method: "POST",
        headers: { ...headers, "content-type": "application/json" },
        body: JSON.stringify(body),
      };
      const response = await server.fetch(`/api/v1${path}`, body === undefined ? { headers } : post);
      return { status: response.status, headers: response.headers, body: await response.json() };
    },
  };
  return server;
}

/** Starts a run through the API, and returns its id. */
export async function submitRun(server: Server, request: object): Promise<string> {
  const { status, body } = await server.api("/runs", { pattern: "all", ...request });
  if (status !== 201) throw new Error(`The run was refused: ${JSON.stringify(body)}`);
  return body.run;
}

/** A run's events, once it has finished. */
export async function readEvents(
  server: Server,
  run: string,
  after?: string,
): Promise<ApiResponse["body"][]> {
  const response = await server.fetch(`/api/v1/runs/${run}/events`, {
    headers: after ? { "last-event-id": after } : {},
  });
  const messages = (await response.text()).matchAll(/^id: (.*)\ndata: (.*)\n\n/gm);
  return Array.from(messages, ([, id, data = ""]) => ({ id, ...JSON.parse(data) }));
}

/** Returns a shell command that blocks, and the function that releases it. */
export function createLatch(project: TestProject): { wait: string; open(): Promise<unknown> } {
  const name = `gate-${crypto.randomUUID()}`;
  return {
    wait: `until [ -e '${project.dir}/${name}' ]; do sleep 0.2; done`,
    open: () => project.write(name, ""),
  };
}

/** Starts a play of three steps. Only web001 does the second, which lasts until `open` is called. */
export async function startPlay(project: TestProject): Promise<{ run: string; open(): Promise<unknown> }> {
  const { wait, open } = createLatch(project);
  const tasks = [
    { name: "Greet", command: "echo hello" },
    { name: "Wait", shell: `echo patience; ${wait}`, when: "inventory_hostname == 'web001'" },
    { name: "Tell", debug: { var: "group_names" } },
  ];
  const playbook = await project.write(
    "site.yml",
    JSON.stringify([{ hosts: "all", gather_facts: false, tasks }]),
  );
  return { run: (await project.hostwave(["play", playbook, "-d"])).stdout.trim(), open };
}

/** Creates a user's token with `hostwave tokens add`. */
export async function addToken(
  project: TestProject,
  name: string,
  role: string,
  ...flags: string[]
): Promise<string> {
  const { code, stdout, stderr } = await project.hostwave(["tokens", "add", name, "--role", role, ...flags]);
  if (code !== 0) throw new Error(stderr);
  return stdout.trim();
}

// The entry point of a thread that runs `Program.advance` for plays.
import { AsyncLocalStorage } from "node:async_hooks";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { LRUCache } from "lru-cache";
import { getErrorMessage, HostwaveError } from "#core/errors";
import { getThreadCpuMillis } from "#core/time/cpu-budget";
import { Pending } from "#jinja/environment/pending";
import { setEvaluationMonitor } from "#jinja/limits/monitor";
import { createProgram } from "#playbook/create-program";
import type { Program, RunReader } from "#playbook/plan/program";
import type { Plan } from "#playbook/plan/run-plan";
import type {
  MessageFromThread,
  MessageToThread,
  RunDescription,
  SerializedError,
  TimeBudget,
} from "./protocol.ts";
import { ThreadActivity } from "./thread-activity.ts";

const HEARTBEAT_MILLIS = 100;
const IDLE_TTL_MILLIS = 60_000;

class ReadError extends Error {}

const port = parentPort as MessagePort;
const activity = new ThreadActivity(workerData);
const currentCall = new AsyncLocalStorage<{ id: number; budget?: TimeBudget }>();
const programs = new LRUCache<string, Promise<Program>>({
  ttl: IDLE_TTL_MILLIS,
  ttlAutopurge: true,
  updateAgeOnGet: true,
});
const requests = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
let lastRequestId = 0;

const sendMessage = (message: MessageFromThread): void => port.postMessage(message);

function recordHeartbeat(): void {
  activity.set("heartbeatCpuMillis", getThreadCpuMillis());
  activity.set("heartbeat", activity.get("heartbeat") + 1);
}

function sendRequest(buildMessage: (request: number) => MessageFromThread): Promise<unknown> {
  return new Promise((resolve, reject) => {
    requests.set(++lastRequestId, { resolve, reject });
    sendMessage(buildMessage(lastRequestId));
  });
}

function requestFromRun(run: string, method?: string, args: unknown[] = []): Promise<unknown> {
  return sendRequest((id) => ({ kind: "request", request: id, run, method, args }));
}

async function loadProgram(run: string): Promise<Program> {
  try {
    const { plan, fields, methods } = (await requestFromRun(run)) as RunDescription;
    const calls = methods.map((method) => [
      method,
      (...args: unknown[]) => requestFromRun(run, method, args),
    ]);
    return await createProgram(plan as Plan, { ...fields, ...Object.fromEntries(calls) } as RunReader);
  } catch (error) {
    programs.delete(run);
    throw error;
  }
}

async function advanceHost(call: number, run: string, input: string): Promise<void> {
  try {
    const loading = programs.get(run) ?? loadProgram(run);
    programs.set(run, loading);
    const program = await loading;
    recordHeartbeat();
    activity.set("call", call);
    const [progress, jobResult] = JSON.parse(input);
    sendMessage({
      kind: "result",
      call,
      transition: JSON.stringify(await program.advance(progress, jobResult ?? undefined)),
    });
  } catch (error) {
    sendMessage({ kind: "result", call, failure: serializeError(error) });
  }
}

function serializeError(error: unknown): SerializedError {
  return {
    code: error instanceof HostwaveError ? error.code : undefined,
    message: getErrorMessage(error),
    stack: error instanceof Error ? error.stack : undefined,
    isReadError: error instanceof ReadError,
  };
}

function handleResponse({ request: id, value, failure }: MessageToThread & { kind: "response" }): void {
  const pendingRequest = requests.get(id);
  requests.delete(id);
  if (failure?.code) pendingRequest?.reject(new HostwaveError(failure.code, failure.message));
  else if (failure) pendingRequest?.reject(new ReadError(failure.message));
  // Structured cloning turns a Buffer into a Uint8Array.
  else
    pendingRequest?.resolve(
      value instanceof Uint8Array ? Buffer.from(value.buffer, value.byteOffset, value.length) : value,
    );
}

setEvaluationMonitor({
  onStart(template) {
    const { id = 0, budget } = currentCall.getStore() ?? {};
    // One response can resume many calls in sequence, with no timer in between.
    if (id !== activity.get("call")) recordHeartbeat();
    activity.set("call", id);
    activity.template = template;
    return budget?.templates.includes(activity.template) ? budget.millis : undefined;
  },
  onInterrupt({ expression }) {
    const [call, { template }] = [currentCall.getStore() ?? { id: 0 }, activity];
    const response = sendRequest((id) => ({
      kind: "pause",
      call: call.id,
      pause: { request: id, template, expression },
    }));
    recordHeartbeat();
    throw new Pending(response.then((budget) => Object.assign(call, { budget })));
  },
  onEnd: () => activity.set("templateLength", 0),
  onExpression(expression) {
    activity.expression = expression;
  },
  onWait: (isWaiting) => activity.set("waiting", Number(isWaiting)),
});

port.on("message", (message: MessageToThread) => {
  if (message.kind === "response") handleResponse(message);
  else if (!activity.get("retired"))
    currentCall.run(
      { id: message.call, budget: message.budget },
      advanceHost,
      message.call,
      message.run,
      message.input,
    );
});
setInterval(recordHeartbeat, HEARTBEAT_MILLIS);
recordHeartbeat();

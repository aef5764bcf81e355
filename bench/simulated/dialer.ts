import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { classifyNetworkError } from "#ssh/connect-errors";
import type { Dialer, DialerOptions, Shell, SshConnection } from "#ssh/transport";
import { SimulatedHost } from "./host.ts";

const REQUEST = /hw_handle_request ([\da-f-]{36}) (.*); \}\n$/s;
/** TCP, the versions, the key exchange, and the login. */
const HANDSHAKE_TRIPS = 5;
/** The channel, and its command. */
const SHELL_TRIPS = 2;

/** Hosts whose names start with this are switched off. */
export const OFFLINE = "off";
/** As long as Linux waits for an ARP reply. */
const NO_ROUTE_MILLIS = 3000;

/** A transport to simulated hosts in this process. `latency` is the round-trip time in milliseconds. */
export function createSimulatedDialer({ onHandshake }: DialerOptions, latency: number): Dialer {
  return {
    resolveRoute: async ({ address }) => ({
      key: address,
      descriptorCount: 1,
      notes: [],
      async connect(signal, onAnswer) {
        if (address.startsWith(OFFLINE)) {
          await simulateDelay(NO_ROUTE_MILLIS, signal);
          throw classifyNetworkError(new Error("EHOSTUNREACH"), address);
        }
        await simulateDelay(latency, signal);
        onAnswer();
        await simulateDelay(latency * (HANDSHAKE_TRIPS - 1), signal);
        onHandshake();
        return openLink(latency);
      },
    }),
    close: async () => {},
  };
}

async function simulateDelay(millis: number, signal: AbortSignal): Promise<void> {
  if (millis > 0) await sleep(millis, undefined, { signal });
}

function openLink(latency: number): SshConnection {
  let close = (): void => {};
  const closed = new Promise<void>((resolve) => {
    close = resolve;
  });
  return {
    hostKey: "SHA256:simulated",
    closed,
    close,
    async openShell(signal) {
      await simulateDelay(latency * SHELL_TRIPS, signal);
      return openShell(latency);
    },
  };
}

function openShell(latency: number): Shell {
  const stdout = new Readable({ read() {} });
  const stderr = new Readable({ read() {} });
  const delayByHalfTrip = (deliver: () => void): unknown =>
    latency > 0 ? setTimeout(deliver, latency / 2) : setImmediate(deliver);
  const host = new SimulatedHost((jid, result) =>
    delayByHalfTrip(() => stderr.push(`\nhostwave-bell ${jid} end${result}\n`)),
  );

  function serve(nonce: string, call: string): void {
    const fields = host.handleRequest(call).map((field) => `${field}${nonce},`);
    delayByHalfTrip(() => stdout.push(`${nonce}<${fields.join("")}${nonce}>\n`));
  }

  const stdin = new Writable({
    decodeStrings: false,
    // A worker writes each request whole.
    write(text: string, _encoding, done) {
      const [, nonce, call] = REQUEST.exec(text) ?? [];
      if (nonce && call) delayByHalfTrip(() => serve(nonce, call));
      done();
    },
  });
  return { stdin, stdout, stderr, close: () => void stdout.destroy() };
}

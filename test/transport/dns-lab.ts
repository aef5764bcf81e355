// Runs in its own network and mount namespaces, where /etc/resolv.conf names 127.0.0.1. Prints JSON.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";
import { createDialer } from "#ssh/dialer/dialer";
import { MAX_CONCURRENT_LOOKUPS } from "#ssh/dns/name-resolver";
import type { WorkerCoordinator } from "#ssh/transport";

const HEADER_BYTES = 12;
const TYPE_A = 1;
/** A pointer to the question's name, type A, class IN, a TTL of 0, and the address 127.0.0.1. */
const LOOPBACK_RECORD = Buffer.from("c00c000100010000000000047f000001", "hex");

const dnsServer = createSocket("udp4", (query, { port, address }) => {
  if (query.includes("dead")) return;
  const questionEnd = query.indexOf(0, HEADER_BYTES) + 5;
  const hasRecord = query.readUInt16BE(questionEnd - 4) === TYPE_A && query.includes("healthy");
  const response = Buffer.concat([query.subarray(0, questionEnd), ...(hasRecord ? [LOOPBACK_RECORD] : [])]);
  response.writeUInt16BE(0x8180, 2);
  response.writeUInt16BE(Number(hasRecord), 6);
  response.writeUInt32BE(0, 8);
  dnsServer.send(response, port, address);
});
const tcpServer = createServer((socket) => socket.on("error", () => {}).end());
await Promise.all([
  once(dnsServer.bind(53, "127.0.0.1"), "listening"),
  once(tcpServer.listen(22, "127.0.0.1"), "listening"),
]);

const peers: WorkerCoordinator = {
  pinHostKey: async (_host, key) => key,
  acquirePermit: async () => () => {},
};
const dialer = createDialer({ allowLocal: false, defaults: {}, onHandshake() {}, peers });
const results: [name: string, code: string][] = [];

async function connectTo(name: string, timeout: number): Promise<void> {
  const route = await dialer.resolveRoute({
    address: `${name}.test`,
    user: "ana",
    transport: "ssh2",
    timeout,
  });
  await route.connect(new AbortController().signal, () => {}).catch(({ code }) => results.push([name, code]));
}

// `saturated` leaves no thread free, for longer than the healthy host's timeout.
const deadCount = process.argv[2] === "saturated" ? MAX_CONCURRENT_LOOKUPS : 20;
await connectTo("missing", 30);
const dead = Array.from({ length: deadCount }, (_, index) => connectTo(`dead${index}`, index === 0 ? 1 : 30));
await once(dnsServer, "message");
await Promise.all([...dead, connectTo("healthy", 2)]);
console.log(JSON.stringify(results));
await dialer.close();
dnsServer.close();
tcpServer.close();

// A TCP proxy that adds latency. Its arguments are `PORT HOST:PORT MILLIS`, where MILLIS is the round-trip
// time.
import { connect, createServer, type Socket } from "node:net";

const [port = "", target = "", roundTrip = ""] = process.argv.slice(2);
const [host, targetPort] = target.split(":");
const oneWay = Number(roundTrip) / 2;

function forwardWithDelay(from: Socket, to: Socket): void {
  from.on("data", (chunk) => setTimeout(() => to.write(chunk), oneWay));
  from.on("error", () => {}).on("close", () => setTimeout(() => to.end(), oneWay));
}

createServer({ noDelay: true }, (client) => {
  const upstream = connect({ host, port: Number(targetPort), noDelay: true });
  forwardWithDelay(client, upstream);
  forwardWithDelay(upstream, client);
}).listen(Number(port), () => console.log("listening"));

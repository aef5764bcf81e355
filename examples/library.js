// node examples/library.js INVENTORY
import { connect } from "hostwave";

const fleet = await connect();
try {
  const run = await fleet.launch({
    inventory: process.argv[2],
    pattern: "all",
    command: 'echo "hello from $HOSTWAVE_HOST"',
    timeLimit: 60,
  });

  for await (const event of run.events()) {
    if (event.type === "ok") console.log(`${event.host}: ${event.result?.stdout}`);
    if (event.type === "unreachable") console.log(`${event.host}: ${event.error?.message}`);
  }

  const { counts, total } = await run.wait();
  console.log(`${counts.ok ?? 0} of ${total} hosts ok`);
} finally {
  await fleet.close();
}

import { startTestFleet, type TestFleet, type TestFleetOptions } from "../../test/fleet/fleet.ts";
import { getProgramArguments } from "../harness/programs.ts";

export interface SimulatedFleetOptions extends TestFleetOptions {
  /** The round-trip time to a host, in milliseconds. The default is 0. */
  latency?: number;
}

/** A test fleet whose hosts are simulated. Redis, the queues, the workers and the command are real. */
export async function startSimulatedFleet(options: SimulatedFleetOptions): Promise<TestFleet> {
  const { latency = 0 } = options;
  return startTestFleet({
    hostVars: (name) => ({ ansible_host: `${name}.invalid` }),
    ...options,
    workerProgram: [...getProgramArguments("simulated/worker.ts"), "--latency", String(latency)],
  });
}

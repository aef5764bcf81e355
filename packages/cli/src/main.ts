import { configureV8 } from "#core/v8";
import { reportFailure } from "./failure.ts";
import { runProgram } from "./program.ts";
import { ExitCode } from "./terminal/exit-code.ts";

function exitWithError(error: unknown): void {
  const code = reportFailure(error);
  // Whatever failed may have left a socket or a timer behind, so do not wait for the event loop to empty.
  process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
}

// Node makes a piped stderr non-blocking for every process that shares it, and Ansible refuses to
// start with one, as in `ansible-inventory --list | hostwave ... -i -`. After `2>&1`, opening stdout
// has the same effect, so both are opened first.
const { stdout, stderr } = process;
(stderr as { _handle?: { setBlocking?(on: boolean): void } })._handle?.setBlocking?.(true);

// If stdout's reader closes it, as `head` or a closed terminal does, exit. The run is not affected.
stdout.on("error", (error: NodeJS.ErrnoException) => {
  const readerLeft = error.code === "EPIPE" || error.code === "EIO";
  process.exit(readerLeft ? ExitCode.closedPipe : reportFailure(error));
});
stderr.on("error", () => {});
process.on("uncaughtException", exitWithError);

setTimeout(configureV8, 1000).unref();
runProgram(process.argv.slice(2)).catch(exitWithError);

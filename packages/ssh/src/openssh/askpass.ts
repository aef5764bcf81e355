import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { getDistPath } from "#core/dist";
import { convertPasswordToBytes } from "#core/secrets/password";

export interface Askpass {
  /** The environment variables that make ssh use this server. */
  readonly env: Record<string, string>;
  close(): void;
}

/** Answers ssh's prompts over a socket, so that a secret is in no file, argument list or environment. */
export async function serveAskpass(
  directory: string,
  respond: (prompt: string) => Promise<string>,
): Promise<Askpass> {
  const path = join(directory, "answers");
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    let prompt = "";
    socket.on("error", () => {});
    socket.on("data", (chunk) => {
      prompt += chunk;
    });
    socket.on("end", async () => socket.end(convertPasswordToBytes(`${await respond(prompt)}\n`)));
  });
  await once(server.listen(path), "listening");
  return {
    // Before 8.4, ssh has no SSH_ASKPASS_REQUIRE, and asks only if there is a display.
    env: {
      // The script is installed with hostwave, because temporary directories are often mounted noexec.
      SSH_ASKPASS: getDistPath("askpass.sh"),
      SSH_ASKPASS_REQUIRE: "force",
      DISPLAY: ":none",
      HOSTWAVE_ASKPASS_SOCKET: path,
      HOSTWAVE_NODE: process.execPath,
    },
    close: () => void server.close(),
  };
}

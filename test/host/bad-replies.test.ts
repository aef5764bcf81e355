import { once } from "node:events";
import { describe, expect, onTestFinished, test } from "vitest";
import { HostSession } from "#worker/remote/session";
import { Client } from "./client.ts";
import { createProcessConnection } from "./connection.ts";
import { createMachine } from "./machine.ts";

function openSessionWithScript(script: string, options = {}) {
  const connection = createProcessConnection(["/bin/sh", "-c", script]);
  onTestFinished(() => connection.close());
  return HostSession.open(connection, { signal: new AbortController().signal, onJobExit() {}, ...options });
}

describe.each([undefined, { user: "nobody" }])(
  "a host that does not run a shell, with become %j",
  (become) => {
    test.each(["exec yes", "exec yes >&2", "exec cat /dev/zero"])(
      "is disconnected for the unbounded output of %j",
      async (script) => {
        // Descriptor 3 keeps stdout from ending.
        await expect(openSessionWithScript(`exec 3>&1; ${script}`, { become })).rejects.toMatchObject({
          code: "host_garbled",
        });
      },
    );

    test.each(["exec sleep 600", "while echo .; do sleep 0.02; done"])("times out on %j", async (script) => {
      await expect(openSessionWithScript(script, { become, responseTimeout: 100 })).rejects.toMatchObject({
        code: "host_silent",
      });
    });

    test("is disconnected when the signal aborts", async () => {
      const signal = AbortSignal.timeout(20);
      await expect(openSessionWithScript("exec sleep 600", { become, signal })).rejects.toMatchObject({
        name: "TimeoutError",
      });
    });

    test("cannot put control characters in the error", async () => {
      const error = await openSessionWithScript("printf 'go\\033[2Jaway'", { become }).catch(
        (error) => error,
      );
      expect(error.message).toContain("go [2Jaway");
    });
  },
);

test("a garbled reply fails its own session, and the job is still there for the next", async () => {
  const machine = createMachine("dash");
  const connection = machine.createConnection();
  const client = await Client.open(connection);
  const job = await client.start("echo up; sleep 600");
  connection.children[0].stdin.write("hw_poll_job() { hw_send_fields exited banana; }\n");

  const responses = await Promise.allSettled([client.poll(job), client.session.inspect(undefined)]);
  expect(responses.map(({ reason }) => reason.code)).toEqual(["host_garbled", "host_garbled"]);
  await client.session.closed;
  expect(await (await machine.connect()).poll(job)).toEqual({ kind: "running" });
});

test("a session whose shell dies fails its requests, and a closed one ends its shell", async () => {
  const machine = createMachine("dash");
  const connection = machine.createConnection();
  const [killed, closed] = [await Client.open(connection), await Client.open(connection)];
  connection.children[0].kill("SIGKILL");
  await expect(killed.poll(killed.createJob())).rejects.toMatchObject({
    code: "connection_lost",
    retry: "later",
  });
  closed.session.close();
  await once(connection.children[1], "exit");
});

test("a NUL byte in a command is refused before anything is sent", async () => {
  const client = await createMachine("dash").connect();
  expect(await client.launch(client.createJob(), "echo \0")).toMatchObject({
    kind: "refused",
    code: "bad_command",
  });
});

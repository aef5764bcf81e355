import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { raceWithSignal } from "../abortable.ts";
import { classifyNetworkError } from "../connect-errors.ts";
import type { ConnectAttempt } from "../connector/connector.ts";
import { pinHostKey, verifyHostKey } from "../host-keys/policy.ts";
import type { PublicKey } from "../host-keys/public-key.ts";
import {
  createAuthFailedError,
  createSecondFactorError,
  isPasswordPrompt,
  toSingleLine,
} from "../login-errors.ts";
import { type Askpass, serveAskpass } from "./askpass.ts";
import { buildMasterArguments } from "./command.ts";
import { OpensshConnection } from "./connection.ts";
import { OpensshLogParser } from "./log-parser.ts";

/** The path of a Unix socket holds about 100 bytes, of which we and ssh add 45. */
const MAX_TMPDIR_LENGTH = 55;

export async function connectWithOpenssh(
  program: string,
  attempt: ConnectAttempt<OpensshConnection>,
): Promise<OpensshConnection> {
  const { endpoint, jump } = attempt;
  const directory = await mkdtemp(
    join(tmpdir().length > MAX_TMPDIR_LENGTH ? "/tmp" : tmpdir(), "hostwave-ssh-"),
  );
  const files = { control: join(directory, "ctl"), newKeys: join(directory, "new_keys") };
  const logParser = new OpensshLogParser(endpoint);
  const promptFailure = new AbortController();
  const signal = AbortSignal.any([attempt.signal, promptFailure.signal]);
  let askpass: Askpass | undefined;
  let connection: OpensshConnection | undefined;
  try {
    if ((endpoint.password ?? endpoint.keys.passphrase) !== undefined) {
      const respond = createPromptHandler(attempt, files.newKeys, logParser);
      askpass = await serveAskpass(directory, (prompt) =>
        // Never resolve after an error, because ssh would send the host an empty password.
        respond(prompt).catch((error) => new Promise(() => promptFailure.abort(error))),
      );
    }
    const args = buildMasterArguments(endpoint, files, jump?.getProxyCommand());
    const env = { ...askpass?.env, ...(jump && { SHELL: "/bin/sh" }) };
    connection = new OpensshConnection(endpoint, { program, args, env, directory, control: files.control });
    connection.hostKey = await raceWithSignal(waitForLogin(connection, program, attempt, logParser), signal);
    await raceWithSignal(verifyNewHostKey(files.newKeys, attempt), signal);
    return connection;
  } catch (error) {
    connection?.close();
    await (connection?.closed ?? rm(directory, { recursive: true, force: true }));
    throw error;
  } finally {
    askpass?.close();
  }
}

/** Waits for authentication to succeed, and returns the host key's fingerprint. */
function waitForLogin(
  connection: OpensshConnection,
  program: string,
  attempt: ConnectAttempt<OpensshConnection>,
  logParser: OpensshLogParser,
): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    connection.log?.on("data", function handleLogChunk(chunk: string) {
      for (const milestone of logParser.read(chunk)) {
        if (milestone === "answered") attempt.onResponse();
        else if (milestone === "key-exchanged")
          attempt.onKeyExchanged((seconds) => logParser.createTimeoutError(seconds));
        else {
          connection.log?.off("data", handleLogChunk).resume();
          return resolve(logParser.fingerprint);
        }
      }
    });
    connection.ended.then(
      (exitCode) => reject(logParser.createExitError(program, exitCode)),
      (error) => reject(classifyNetworkError(error, attempt.endpoint.hostPort)),
    );
  });
}

function createPromptHandler(
  attempt: ConnectAttempt<OpensshConnection>,
  newKeys: string,
  logParser: OpensshLogParser,
): (prompt: string) => Promise<string> {
  const { user, hostPort, password, keys } = attempt.endpoint;
  let isPasswordSent = false;
  let isRepeated = false;
  return async (prompt) => {
    if (prompt.startsWith("Enter passphrase for ")) return keys.passphrase ?? "";
    if (/^(Enter PIN|Confirm user presence)/.test(prompt)) return "";
    const quotedPrompt = `"${toSingleLine(prompt)}"`;
    const mayRepeat = logParser.accepted === "the password" && !isRepeated && isPasswordPrompt(prompt);
    if (password === undefined || (isPasswordSent && !mayRepeat)) {
      throw logParser.accepted
        ? createSecondFactorError(`${user}@${hostPort}`, logParser.accepted, `it asked ${quotedPrompt}`)
        : createAuthFailedError(
            `${user}@${hostPort}`,
            [`After the password, it asked ${quotedPrompt}.`],
            logParser.remoteText,
          );
    }
    isRepeated = isPasswordSent;
    isPasswordSent = true;
    await verifyNewHostKey(newKeys, attempt);
    return password;
  };
}

/** Checks a key that ssh has just accepted against the keys that other workers have pinned. */
async function verifyNewHostKey(
  newKeys: string,
  { endpoint, peers }: ConnectAttempt<OpensshConnection>,
): Promise<void> {
  const line = await readFile(newKeys, "utf8").catch((error) =>
    error.code === "ENOENT" ? "" : Promise.reject(error),
  );
  const [, type, body] = line.trim().split(/\s+/);
  if (body === undefined) return;
  const key: PublicKey = `${type} ${body}`;
  let checkResult = verifyHostKey(key, endpoint.hostKeys);
  if (checkResult.kind === "new") checkResult = await pinHostKey(key, endpoint.hostKeys, peers);
  if (checkResult.kind === "refused") throw checkResult.error;
}

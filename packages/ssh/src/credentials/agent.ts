import { connect } from "node:net";
import { addAbortSignal } from "node:stream";
import { ReadCache } from "#core/read-cache";
import { type PublicKey, parsePublicKey } from "../host-keys/public-key.ts";

const requestIdentities = Buffer.from([0, 0, 0, 1, 11]);
const IDENTITIES_ANSWER = 12;
const MAX_RESPONSE_BYTES = 256 * 1024;
const RESPONSE_TIMEOUT_MILLIS = 5000;
const listings = new ReadCache<PublicKey[] | undefined>(100);

/**
 * Lists the agent's keys, or returns `undefined` if it does not respond. ssh2's own listing omits
 * certificates and security keys, which are needed to decide whether to use OpenSSH.
 */
export function listAgentKeys(socketPath: string): Promise<PublicKey[] | undefined> {
  return listings.get(socketPath, () => requestAgentKeys(socketPath).catch(() => undefined));
}

async function requestAgentKeys(path: string): Promise<PublicKey[] | undefined> {
  const socket = addAbortSignal(AbortSignal.timeout(RESPONSE_TIMEOUT_MILLIS), connect({ path }));
  socket.write(requestIdentities);
  let response = Buffer.alloc(0);
  for await (const chunk of socket) {
    response = Buffer.concat([response, chunk]);
    if (response.length > MAX_RESPONSE_BYTES) break;
    if (response.length >= 4 && response.length >= 4 + response.readUInt32BE(0))
      return parseIdentitiesResponse(response.subarray(4));
  }
  return undefined;
}

function parseIdentitiesResponse(message: Buffer): PublicKey[] | undefined {
  if (message[0] !== IDENTITIES_ANSWER) return undefined;
  let offset = 5;
  function readField(): Buffer {
    const start = offset + 4;
    offset = start + message.readUInt32BE(offset);
    return message.subarray(start, offset);
  }
  const keys: PublicKey[] = [];
  while (offset < message.length) {
    keys.push(parsePublicKey(readField()));
    readField(); // The comment.
  }
  return keys;
}

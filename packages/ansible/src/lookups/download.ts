import type { IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { getErrorMessage } from "#core/errors";
import { decodeString } from "#jinja/python/bytes";
import { throwTemplateError } from "#jinja/values/types";

const MAX_REDIRECTS = 10;

interface DownloadOptions {
  headers: Record<string, string>;
  /** `user:password`. */
  auth?: string;
  rejectUnauthorized: boolean;
  seconds: number;
}

/**
 * Returns the response body. It does not use `fetch`, which has no option to accept an untrusted certificate.
 */
export async function downloadText(
  address: string,
  { seconds, ...options }: DownloadOptions,
): Promise<string> {
  const signal = AbortSignal.timeout(seconds * 1000);
  const redactedUrl = address.replace(/\/\/[^/]*@/, "//");
  try {
    const first = new URL(address);
    for (let [url, redirects] = [first, 0]; redirects <= MAX_REDIRECTS; redirects++) {
      const { get } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
      // Credentials are not forwarded to another origin.
      const requestOptions =
        url.origin === first.origin ? options : { rejectUnauthorized: options.rejectUnauthorized };
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        get(url, { ...requestOptions, signal }, resolve).on("error", reject);
      });
      const { statusCode = 0, headers } = response;
      if (statusCode < 300)
        return decodeString(await buffer(response), "utf-8", { subject: "the response" }).replace(
          /^\uFEFF/,
          "",
        );
      response.destroy();
      if (statusCode >= 400 || !headers.location) throw new Error(`HTTP error ${statusCode}`);
      url = new URL(headers.location, url);
    }
    throw new Error("too many redirects");
  } catch (error) {
    return throwTemplateError(`the lookup of ${redactedUrl} failed: ${getErrorMessage(error)}`);
  }
}

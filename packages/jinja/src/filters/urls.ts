import { unescape as percentDecode } from "node:querystring";
import { containsItem } from "../values/comparison.ts";
import { type Dict, requireString, toBoolean, toList, toText } from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import { defineCallables, getOwnEntry } from "../values/signature.ts";
import { throwTemplateError } from "../values/types.ts";

function encodePercent(part: unknown): string {
  return encodeURIComponent(toText(part)).replace(
    /[!'()*]/g,
    (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

function encodeUrl(value: unknown): string {
  if (!(value instanceof PyDict) && !Array.isArray(value)) return encodePercent(value).replaceAll("%2F", "/");
  const pairs = value instanceof PyDict ? value.entries() : value.map(toList);
  return pairs.map((pair) => pair.map(encodePercent).join("=").replaceAll("%20", "+")).join("&");
}

/** Splits a URL as it is written. The `URL` class would drop a default port and encode the path. */
function splitUrl(url: string): Dict {
  const [, scheme = "", netloc = "", path = "", query = "", fragment = ""] =
    /^(?:([a-z][a-z\d+.-]*):)?(?:\/\/([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is.exec(url) ?? [];
  const [, username = null, password = null, host = "", port] =
    /^(?:([^:]*)(?::(.*))?@)?(.*?)(?::(\d*))?$/s.exec(netloc) ?? [];
  const hostname = host.replace(/^\[|\]$/g, "").toLowerCase() || null;
  return {
    fragment,
    hostname,
    netloc,
    password,
    path,
    port: port ? Number(port) : null,
    query,
    scheme: scheme.toLowerCase(),
    username,
  };
}

export const urlFilters = defineCallables({
  "urlsplit(query)": (value, name = "") => {
    const parts = splitUrl(requireString(value));
    const part = name ? getOwnEntry(parts, toText(name)) : PyDict.of(parts);
    return part === undefined ? throwTemplateError(`unknown URL component ${toText(name)}`) : part;
  },
  urlencode: encodeUrl,
  urldecode: (value) => percentDecode(requireString(value).replaceAll("+", " ")),
});

function isUri(value: unknown, schemes: unknown = null): boolean {
  return typeof value === "string" && (!toBoolean(schemes) || containsItem(schemes, splitUrl(value).scheme));
}

export const urlTests = defineCallables({
  "uri(schemes)": isUri,
  "url(schemes)": (value, schemes = null) =>
    isUri(value, schemes) && (splitUrl(toText(value)).netloc !== "" || isUri(value, ["file"])),
  urn: (value) => isUri(value, ["urn"]),
});

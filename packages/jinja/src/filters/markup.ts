// Jinja's filters for HTML and XML.

import { requireInteger, toBoolean, toDict, toText } from "../values/conversion.ts";
import { defineCallables } from "../values/signature.ts";
import { throwTemplateError, Undefined } from "../values/types.ts";

const ENTITIES: Record<string, string> = {
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  '"': "&#34;",
  "'": "&#39;",
};
const NAMED: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\xa0" };

function escapeHtml(value: unknown): string {
  return toText(value).replace(/[&<>"']/g, (char) => ENTITIES[char] ?? char);
}

function stripTags(value: unknown): string {
  const text = toText(value)
    .replace(/<!--.*?-->|<[^>]*>/gs, "")
    .trim()
    .replace(/\s+/g, " ");
  return text.replace(/&(?:#(\d+|x[\da-f]+)|(\w+));/gi, (fullMatch, code?: string, name = "") =>
    code ? String.fromCodePoint(Number(`0${code}`)) : (NAMED[name] ?? fullMatch),
  );
}

function convertUrlsToLinks(
  value: unknown,
  limit: unknown = null,
  nofollow: unknown = false,
  target: unknown = null,
  rel: unknown = null,
): string {
  const relations = [
    "noopener",
    ...(toBoolean(nofollow) ? ["nofollow"] : []),
    ...toText(rel ?? "").split(" "),
  ];
  const extra = ` rel="${[...new Set(relations.filter(Boolean))].sort().join(" ")}"${target ? ` target="${escapeHtml(target)}"` : ""}`;
  return escapeHtml(value).replace(/\S+/g, (word) => {
    const [, before, link = "", after] = /^((?:\(|&lt;)*)(.*?)((?:[).,]|&gt;)*)$/s.exec(word) ?? [];
    if (/^[^\s:@]+@\w[\w.-]*\.\w+$/.test(link))
      return `${before}<a href="mailto:${link}">${link}</a>${after}`;
    if (!/^(https?:\/\/\S|www\.\S|[\w.-]+\.(com|net|int|edu|gov|org|info|mil)([/:?#]|$))/i.test(link))
      return word;
    const label =
      limit !== null && link.length > requireInteger(limit)
        ? `${link.slice(0, requireInteger(limit))}...`
        : link;
    return `${before}<a href="${/^https?:/.test(link) ? "" : "https://"}${link}"${extra}>${label}</a>${after}`;
  });
}

export const markupFilters = defineCallables({
  "escape e forceescape": escapeHtml,
  striptags: stripTags,
  "urlize(trim_url_limit, nofollow, target, rel)": convertUrlsToLinks,
  "xmlattr(autospace)": (dict, autospace = true) => {
    const pairs = toDict(dict)
      .entries()
      .filter(([, value]) => value !== null && !(value instanceof Undefined));
    const attributes = pairs.map(([key, value]) => {
      if (/[\s/>=]/.test(toText(key)))
        throwTemplateError(`"${toText(key)}" cannot be the name of an attribute`);
      return `${escapeHtml(key)}="${escapeHtml(value)}"`;
    });
    return (toBoolean(autospace) && pairs.length > 0 ? " " : "") + attributes.join(" ");
  },
});

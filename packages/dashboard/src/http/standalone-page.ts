import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { FastifyReply } from "fastify";
import { escapeHtml } from "#core/text/html";
import { buildContentSecurityPolicy } from "./security-headers.ts";

/** Sends the page, with each `{name}` in it replaced by that text. */
export type SendPage = (reply: FastifyReply, texts: Record<string, string>) => FastifyReply;

/** Loads a page with inline styles, for use without a token, which every other static file requires. */
export function loadStandalonePage(path: string): SendPage {
  const html = readFileSync(path, "utf8");
  const style = /<style>(.*)<\/style>/s.exec(html)?.[1] ?? "";
  const hash = createHash("sha256").update(style).digest("base64");
  const policy = buildContentSecurityPolicy({ "style-src": `'sha256-${hash}'`, "img-src": "data:" });
  return (reply, texts) =>
    reply
      .header("content-security-policy", policy)
      .type("text/html; charset=utf-8")
      .send(html.replace(/\{(\w+)\}/g, (_, name: string) => escapeHtml(texts[name] ?? "")));
}

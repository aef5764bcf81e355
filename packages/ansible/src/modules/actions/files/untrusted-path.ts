// A controller path may be built from facts and task results, which a compromised host can forge.
import { HostwaveError } from "#core/errors";
import { LazyMap, Scope } from "#jinja/environment/scope";
import { isDict, toText } from "#jinja/values/conversion";
import { renderPreservingFloats } from "../../../templating/render.ts";

/** The names of values that a host controls. Other values may be absolute paths that the play chose. */
const HOST_CONTROLLED_NAME = /^(ansible_(?!search_path|config_file|inventory_sources)|std(out|err)|content$)/;

/**
 * Throws `unsafe_path` if a fact or result adds a `..` segment to the path, or makes it absolute. The check
 * renders the path a second time with those values sanitized, and compares the two.
 */
export function rejectUntrustedPath(argument: string, unrendered: unknown, scope: Scope): void {
  const [actualSignature, sanitizedSignature] = [scope, createSanitizedScope(scope)].map((variables) => {
    const path = toText(renderPreservingFloats(unrendered, variables) ?? "");
    return `${/^[/~]/.test(path)} ${path.split("/").filter((part) => part === "..").length}`;
  });
  if (actualSignature === sanitizedSignature) return;
  throw new HostwaveError(
    "unsafe_path",
    `a fact or a result would redirect ${argument} to another directory; start ${argument} with a fixed directory, and pass such values through basename`,
  );
}

function createSanitizedScope({ layers, decryptedSecrets, environment }: Scope): Scope {
  const sanitizedLayers = layers.map((layer) => {
    if (layer.templated) return layer;
    const names = Object.keys(layer.variables);
    const variables = names.map((name) => [
      name,
      () => sanitizeValue(layer.variables[name], HOST_CONTROLLED_NAME.test(name)),
    ]);
    return { ...layer, variables: Object.fromEntries(variables) };
  });
  return new Scope(sanitizedLayers, decryptedSecrets, environment);
}

function sanitizeValue(value: unknown, fromHost: boolean): unknown {
  const sanitizeMember = (key: string, item: unknown): unknown =>
    sanitizeValue(item, fromHost || HOST_CONTROLLED_NAME.test(key));
  if (typeof value === "string") {
    const withoutDotSegments = value.replace(/(?<=^|\/)\.\.?(?=\/|$)/g, "_");
    return fromHost ? withoutDotSegments.replace(/^[/~]|^$/, "_") : withoutDotSegments;
  }
  if (typeof value === "function") return sanitizeValue(value(), fromHost);
  if (value instanceof Scope) return createSanitizedScope(value);
  if (value instanceof LazyMap) return new LazyMap(value.keys, (key) => sanitizeMember(key, value.get(key)));
  if (Array.isArray(value)) return value.map((item) => sanitizeValue(item, fromHost));
  if (!isDict(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, sanitizeMember(key, item)]));
}

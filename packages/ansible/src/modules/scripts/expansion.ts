import { quoteWord } from "#core/text/shell";

const VARIABLE_REFERENCE = /(\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\})/;

/**
 * Writes shell words in which the host expands what Ansible's modules expand, and nothing else: a
 * leading `~`, and environment variables that are set. An unset one stays as it was written.
 */
export class ShellExpander {
  readonly #references: string[] = [];

  expandWord(text: string): string {
    return this.#expand(text, quoteWord);
  }

  /** Like `expandWord`, but leaves glob characters unquoted. */
  expandGlob(text: string): string {
    return this.#expand(text, (literal) => literal.replace(/[^\w*?[\]!/.-]+/g, (run) => quoteWord(run)));
  }

  /** The lines that must run before any of the words. They need `hw_is_exported`. */
  get lookups(): string[] {
    return this.#references.map((reference, index) => {
      const name = reference.replace(/\W/g, "");
      return `hw_is_exported ${name} && hw_${index}=$${name} || hw_${index}=${quoteWord(reference)}`;
    });
  }

  #expand(text: string, quoteLiteral: (literal: string) => string): string {
    const [tilde = ""] = /^~([A-Za-z_][\w.-]*)?(\/|$)/.exec(text) ?? [];
    const parts = text
      .slice(tilde.length)
      .split(VARIABLE_REFERENCE)
      .map((part, index) =>
        index % 2 ? `"$hw_${this.#references.push(part) - 1}"` : part && quoteLiteral(part),
      );
    return tilde + parts.join("") || "''";
  }
}

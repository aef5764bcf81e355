import type { PlaybookLoader, PlayDraft } from "../compiler/loader.ts";
import type { SourcePosition } from "../compiler/syntax/diagnostics.ts";
import type { Nesting } from "../plan/nesting.ts";
import type { NodeId } from "../plan/playbook-plan.ts";
import type { Guesser } from "./guess.ts";

/** How sure it is that a host comes to a task, and that it must go well there. */
export interface Certainty {
  /** A condition, a tag or a computed name may keep every host from it. */
  isConditional?: boolean;
  /** The playbook allows for its failure, with `ignore_errors` or a `rescue`. */
  mayFail?: boolean;
  /** It is read only because a name that is not known yet could come to it. */
  isGuess?: boolean;
}

/** One block or task, as it is reached on one way through a play. */
export interface Site extends Certainty {
  loader: PlaybookLoader;
  play: PlayDraft;
  /** Both end in the block or task itself. */
  within: NodeId[];
  nesting: Nesting;
  guesser: Guesser;
  at: SourcePosition;
}

/** Notes what would fail whenever the task ran, such as a syntax error. */
export function reportError({ loader, mayFail, isGuess, at }: Site, problem: string, where = at): void {
  if (!mayFail && !isGuess) loader.diagnostics.add(where, problem);
}

/** Notes what is not installed or not there. That matters only if a host comes to the task. */
export function reportMissing(site: Site, problem: string, where = site.at): void {
  if (!site.isConditional) reportError(site, problem, where);
  if (site.isConditional || site.mayFail)
    site.loader.warnings.add(where, `${problem.replace(/\.$/, "")}. The task fails if it is reached.`);
}

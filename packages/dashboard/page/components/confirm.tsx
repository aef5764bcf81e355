import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Signal } from "../state/signal.ts";
import { RequestError } from "./common.tsx";

export interface Choice {
  label: string;
  danger?: boolean;
  /** Renders the button as secondary. */
  secondary?: boolean;
  onSelect(): Promise<unknown>;
}

interface Confirmation {
  question: string;
  choices: Choice[];
  children: ComponentChildren;
  /** Content to review before confirming, such as the affected hosts. */
  details?: ComponentChildren;
}

/**
 * A snapshot of the open confirmation. It is independent of its button, so live updates do not change the
 * dialog.
 */
const activeConfirmation = new Signal<Confirmation | undefined>(undefined);
addEventListener("popstate", () => activeConfirmation.set(undefined));

export function showConfirmation(question: Confirmation): void {
  activeConfirmation.set(question);
}

/** A button that opens a confirmation dialog. */
export function ConfirmButton({
  label,
  primary,
  ...question
}: Confirmation & { label: string; primary?: boolean }): VNode {
  return (
    <button type="button" class={primary ? "primary" : undefined} onClick={() => showConfirmation(question)}>
      {label}
    </button>
  );
}

export function ConfirmationOutlet(): VNode | null {
  const question = activeConfirmation.use();
  return question ? <Dialog {...question} /> : null;
}

function Dialog({ question, choices, children, details }: Confirmation): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const back = useRef<HTMLButtonElement>(null);
  const heading = useId();
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState<Error>();
  useLayoutEffect(() => {
    dialog.current?.showModal();
    back.current?.focus();
  }, []);

  function close(): void {
    dialog.current?.close();
    activeConfirmation.set(undefined);
  }

  async function choose(choice: Choice): Promise<void> {
    setBusy(true);
    try {
      await choice.onSelect();
      close();
    } catch (error) {
      setFailure(error as Error);
      setBusy(false);
    }
  }

  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: Enter on a link is a click too
    <dialog
      ref={dialog}
      aria-labelledby={heading}
      onCancel={close}
      onClick={({ target }) => target instanceof HTMLAnchorElement && close()}
    >
      <h2 id={heading}>{question}</h2>
      <p>{children}</p>
      {details}
      <div class="buttons">
        <button ref={back} type="button" onClick={close}>
          Go back
        </button>
        {choices.map((choice) => (
          <button
            key={choice.label}
            type="button"
            class={choice.danger ? "danger" : choice.secondary ? undefined : "primary"}
            disabled={busy}
            onClick={() => choose(choice)}
          >
            {choice.label}
          </button>
        ))}
      </div>
      {failure && <RequestError error={failure} />}
    </dialog>
  );
}

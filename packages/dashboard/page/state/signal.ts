import { useLayoutEffect, useState } from "preact/hooks";

/** A value stored outside the component tree. Setting it re-renders the components that use it. */
export class Signal<Value> {
  value: Value;
  readonly #listeners = new Set<(value: Value) => void>();

  constructor(value: Value) {
    this.value = value;
  }

  set(value: Value): void {
    this.value = value;
    for (const listener of this.#listeners) listener(value);
  }

  readonly use = (): Value => {
    const [, redraw] = useState(this.value);
    useLayoutEffect(() => {
      this.#listeners.add(redraw);
      return () => this.#listeners.delete(redraw);
    }, []);
    return this.value;
  };
}

import type { NamedHostResult, RunEvent, RunStatus } from "#controller/api/reports";
import type { StepResult } from "#core/model/run";

/** One form of output. It is fed a live run's events by `followRun`, or stored results by `results`. */
export interface View {
  /** Every event, as it happens. Stored results have none. */
  event?(event: RunEvent): Promise<void>;
  /** A step of a play has ended on a host. It comes before that host's `host`. */
  step?(step: StepResult & { host: string }): Promise<void>;
  /** A host has ended. For stored results, this is called for every host, in whatever state it is. */
  host?(host: NamedHostResult): Promise<void>;
  end?(status: RunStatus): Promise<void>;
}

/** Returns a view that calls each of `views` in order. It has `step` or `host` only if one of them does. */
export function combineViews(...views: View[]): View {
  const callEachView = async (call: (view: View) => Promise<void> | undefined): Promise<void> => {
    for (const view of views) await call(view);
  };
  return {
    event: (event) => callEachView((view) => view.event?.(event)),
    step: views.some((view) => view.step) ? (step) => callEachView((view) => view.step?.(step)) : undefined,
    host: views.some((view) => view.host) ? (host) => callEachView((view) => view.host?.(host)) : undefined,
    end: (status) => callEachView((view) => view.end?.(status)),
  };
}

import type { Run, Step } from "@/shared/api/types";

export interface TimeWindow {
  from: number;
  /** Infinity while it lasts. */
  to: number;
}

const endAt = (moment: string | null) => (moment ? Date.parse(moment) : Infinity);

/** When at least one fault was in effect. */
export function faultWindows(steps: Iterable<Step>): TimeWindow[] {
  const each = [...steps].flatMap((step) =>
    step.injectedAt ? [{ from: Date.parse(step.injectedAt), to: endAt(step.finishedAt) }] : [],
  );
  const merged: TimeWindow[] = [];
  for (const next of each.sort((one, other) => one.from - other.from)) {
    const last = merged.at(-1);
    if (last && next.from <= last.to) last.to = Math.max(last.to, next.to);
    else merged.push(next);
  }
  return merged;
}

/** From the end of the last step to the end of the run. */
export function cleanupWindow(run: Run, roots: readonly Step[]): TimeWindow | undefined {
  const from = Math.max(...roots.map((root) => endAt(root.finishedAt)));
  const cleans = run.cleanup.total > 0 && run.cleanup.state !== "pending" && run.cleanup.state !== "held";
  return cleans && Number.isFinite(from) ? { from, to: endAt(run.finishedAt) } : undefined;
}

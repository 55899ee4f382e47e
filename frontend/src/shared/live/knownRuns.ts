import { create } from "zustand";
import type { Run } from "@/shared/api/types";

export interface Heard {
  run: Run;
  /** By `performance.now()`. */
  at: number;
}

/** The newest state heard of each run, whether from a socket, a poll or the reply to an action. */
export const useKnownRuns = create<ReadonlyMap<string, Heard>>(() => new Map());

export function rememberRuns(...runs: Run[]) {
  const known = new Map(useKnownRuns.getState());
  for (const run of runs) {
    if (run.seq >= (known.get(run.id)?.run.seq ?? 0)) known.set(run.id, { run, at: performance.now() });
  }
  useKnownRuns.setState(known, true);
}

/** So that no list or late news brings one back. */
export const useDeletedRuns = create<ReadonlySet<string>>(() => new Set());

export function forgetRun(id: string) {
  useDeletedRuns.setState((deleted) => new Set(deleted).add(id), true);
  const known = new Map(useKnownRuns.getState());
  known.delete(id);
  useKnownRuns.setState(known, true);
}

export function useNewest(run: Run): Run {
  const heard = useKnownRuns((known) => known.get(run.id)?.run);
  return heard && heard.seq >= run.seq ? heard : run;
}

import type { Run } from "@/shared/api/types";
import type { Heard } from "@/shared/live/knownRuns";

export interface Listing {
  runs: Run[];
  /** By `performance.now()`. */
  askedAt: number;
  hasMore: boolean;
}

/** The fetched list, brought up to date by what was heard. Newest first. */
export function mergeRuns({ runs, askedAt, hasMore }: Listing, known: Iterable<Heard>): Run[] {
  const merged = new Map(runs.map((run) => [run.id, run]));
  const oldest = (hasMore && runs.at(-1)?.createdAt) || "";
  for (const { run, at } of known) {
    const listed = merged.get(run.id);
    // What was heard before the list was asked for, and is not in it, has been deleted.
    if (listed ? run.seq > listed.seq : at >= askedAt && run.createdAt >= oldest) merged.set(run.id, run);
  }
  return [...merged.values()].sort((one, other) => other.createdAt.localeCompare(one.createdAt));
}

import { useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useMemo } from "react";
import { cursorOf, type Page } from "@/shared/api/paging";
import { readJobs } from "@/shared/api/runReads";
import type { Job } from "@/shared/api/types";
import { jobKey } from "../live/runState";
import type { RunView } from "../view";

/** The jobs of the run or of one step: read once, then kept current by the run's events. */
export function useJobs({ run, openedAt, firstJobs, changedJobs }: RunView, node?: number) {
  // What is read after the event `openedAt` stays good: the events since then are laid over it.
  const { data, error, refetch, hasNextPage, isFetching, fetchNextPage } = useInfiniteQuery({
    queryKey: ["jobs", run.id, openedAt, node],
    initialPageParam: undefined as string | undefined,
    initialData:
      node === undefined && firstJobs ? { pages: [firstJobs], pageParams: [undefined] } : undefined,
    queryFn: ({ pageParam }): Promise<Page<Job>> => readJobs(run.id, node, pageParam),
    getNextPageParam: (page) => cursorOf(page),
    staleTime: Infinity,
    gcTime: 10_000,
    structuralSharing: false,
  });
  const nextCursor = data && cursorOf(data.pages.at(-1) as Page<Job>);
  useEffect(() => {
    if (nextCursor && !isFetching && !error) void fetchNextPage({ cancelRefetch: false });
  }, [nextCursor, isFetching, error, fetchNextPage]);
  const stored = useMemo(
    () => data && new Map(data.pages.flatMap((page) => page.results).map((job) => [jobKey(job), job])),
    [data],
  );
  const jobs = useMemo(() => {
    if (!stored) return undefined;
    const all = new Map(stored);
    for (const [key, job] of changedJobs) if (node === undefined || job.node === node) all.set(key, job);
    return [...all.values()];
  }, [stored, changedJobs, node]);
  // A part of the jobs must not pass for all of them.
  return { data: error ? undefined : jobs, error, refetch, isPartial: hasNextPage };
}

import { infiniteQueryOptions, useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useMemo } from "react";
import { cursorOf, type Page } from "@/shared/api/paging";
import { readJobs } from "@/shared/api/runReads";
import type { Job } from "@/shared/api/types";
import { jobKey } from "../live/runState";
import type { RunView } from "../view";

/** What is read after the event `openedAt` stays good: the events since then are laid over it. */
export const jobsQuery = (run: string, openedAt: number, node?: number) =>
  infiniteQueryOptions({
    queryKey: ["jobs", run, openedAt, node],
    initialPageParam: undefined as string | undefined,
    queryFn: ({ pageParam }) => readJobs(run, node, pageParam),
    getNextPageParam: (page) => cursorOf(page),
    staleTime: Infinity,
    gcTime: 10_000,
    structuralSharing: false,
  });

/** The jobs of the run or of one step: read once, then kept current by the run's events. */
export function useJobs({ run, openedAt, changedJobs }: RunView, node?: number) {
  const { data, error, refetch, hasNextPage, isFetching, fetchNextPage } = useInfiniteQuery(
    jobsQuery(run.id, openedAt, node),
  );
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

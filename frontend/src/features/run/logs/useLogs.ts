import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { api, bodyOf } from "@/shared/api/client";
import type { Run } from "@/shared/api/types";
import { type ContainerLog, type Line, linesOf, updated } from "./lines";

const REFRESH_MS = 1000;

interface LogPage {
  logs: readonly ContainerLog[];
  after: string;
  hasMore: boolean;
  clusterError: string | null;
}

interface Followed {
  pod: string;
  pages: LogPage[];
  lines: Line[];
}

async function advance(id: string, query: object, before: LogPage | undefined): Promise<LogPage> {
  const params = { path: { id }, query: { ...query, after: before?.after || undefined } };
  const { results, ...page } = await bodyOf(api.GET("/api/v1/runs/{id}/logs/tail", { params }));
  // Such a reply lacks the running containers, whose lines should stay on screen.
  if (before && page.clusterError) return { ...before, clusterError: page.clusterError };
  return { ...page, logs: updated(before?.logs ?? [], results) };
}

/** Asks only for what is new, for as long as the run goes on. */
export function useLogs(run: Run, step: number | undefined, pod: string) {
  // What a finished step applied may still be writing, so only the run's end is the end of a log.
  const isLive = !run.finishedAt;
  const [pageCount, setPageCount] = useState(1);
  const latest = useRef<Followed>(undefined);

  async function follow(): Promise<Followed> {
    const before = latest.current?.pod === pod ? latest.current : undefined;
    const pages: LogPage[] = [];
    while (pages.length < pageCount && pages.at(-1)?.hasMore !== false) {
      const query = { step, pod: pod || undefined, page: pages.length + 1 };
      pages.push(await advance(run.id, query, before?.pages[pages.length]));
    }
    const isSame =
      pages.length === before?.pages.length &&
      pages.every((page, index) => page.logs === before.pages[index]?.logs);
    latest.current = {
      pod,
      pages,
      lines: isSame ? before.lines : linesOf(pages.flatMap((page) => page.logs)),
    };
    return latest.current;
  }

  const { data, error, refetch, isPlaceholderData } = useQuery({
    queryKey: ["logs", run.id, step, pod, pageCount, isLive],
    queryFn: follow,
    placeholderData: keepPreviousData,
    refetchInterval: isLive && REFRESH_MS,
    structuralSharing: false,
    gcTime: 0,
  });
  return {
    data: data?.lines,
    error,
    refetch,
    isLive,
    interruption: data && (error?.message ?? data.pages.find((page) => page.clusterError)?.clusterError),
    hasManyPods: data?.pages[0]?.hasMore ?? false,
    hasNextPage: data?.pages.at(-1)?.hasMore ?? false,
    isFetchingNextPage: isPlaceholderData,
    fetchNextPage: () => setPageCount(pageCount + 1),
  };
}

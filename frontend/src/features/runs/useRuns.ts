import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useMemo } from "react";
import { api, bodyOf } from "@/shared/api/client";
import { cursorOf } from "@/shared/api/paging";
import { queryClient } from "@/shared/api/queryClient";
import type { Run } from "@/shared/api/types";
import { batching } from "@/shared/live/batching";
import { forgetRun, rememberRuns, useDeletedRuns, useKnownRuns } from "@/shared/live/knownRuns";
import { subscribe } from "@/shared/live/socket";
import { asApiQuery, type Filters } from "./filters";
import { mergeRuns } from "./merge";

function followRuns() {
  const remember = batching<Run>((runs) => rememberRuns(...runs));
  const refetch = (throwOnError: boolean) =>
    queryClient.refetchQueries({ queryKey: ["runs"], type: "active" }, { throwOnError });
  return subscribe<{ type: "run"; data: Run } | { type: "deleted"; data: { id: string } }>({
    path: () => "/ws/v1/runs",
    onFrame: (frame) => (frame.type === "deleted" ? forgetRun(frame.data.id) : remember([frame.data])),
    // The socket starts with the active runs only, so those that ended meanwhile must be fetched.
    onOpen: () => void refetch(false),
    poll: () => refetch(true),
  });
}

/** The runs that the server lists for the filters, and all that have changed since, matching or not. */
export function useRuns(filters: Filters) {
  const query = useInfiniteQuery({
    queryKey: ["runs", filters],
    initialPageParam: undefined as string | undefined,
    async queryFn({ pageParam: cursor }) {
      const askedAt = performance.now();
      const params = { query: { ...asApiQuery(filters), cursor } };
      return { askedAt, ...(await bodyOf(api.GET("/api/v1/runs", { params }))) };
    },
    getNextPageParam: cursorOf,
    placeholderData: keepPreviousData,
  });
  useEffect(followRuns, []);
  const known = useKnownRuns();
  const deleted = useDeletedRuns();
  const { data, hasNextPage: hasMore } = query;
  const runs = useMemo(() => {
    if (!data) return undefined;
    const listed = data.pages.flatMap((page) => page.results);
    const merged = mergeRuns({ runs: listed, askedAt: data.pages[0]?.askedAt ?? 0, hasMore }, known.values());
    return merged.filter((run) => !deleted.has(run.id));
  }, [data, hasMore, known, deleted]);
  return { ...query, data: runs };
}

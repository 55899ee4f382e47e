import { queryOptions, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { statusOf } from "@/shared/api/errors";
import { queryClient } from "@/shared/api/queryClient";
import { forgetRun } from "@/shared/live/knownRuns";
import { followRun, loadRun } from "./followRun";
import type { RunState } from "./runState";

export const runQuery = (id: string) =>
  queryOptions({
    queryKey: ["run", id],
    queryFn: () => loadRun(id),
    staleTime: Infinity,
    gcTime: 30_000, // it may be there before the page that shows it
    structuralSharing: false,
  });

export function useLiveRun(id: string) {
  const { data, error, refetch } = useQuery(runQuery(id));
  const [live, setLive] = useState<RunState>();
  const [deleted, setDeleted] = useState(false);
  // The next visit reads the run afresh, which is quicker than catching up on its events.
  useEffect(() => () => queryClient.removeQueries({ ...runQuery(id), type: "inactive" }), [id]);
  useEffect(() => {
    if (!data || deleted) return;
    return followRun(data, setLive, () => {
      forgetRun(data.run.id);
      setDeleted(true);
    });
  }, [data, deleted]);
  return { data: live ?? data, error, refetch, isGone: deleted || statusOf(error) === 404 };
}

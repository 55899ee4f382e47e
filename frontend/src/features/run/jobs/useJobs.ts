import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { readJobs } from "@/shared/api/runReads";
import { jobKey } from "../live/runState";
import type { RunView } from "../view";

/** The jobs of the run or of one step: read once, then kept current by the run's events. */
export function useJobs({ run, changedJobs }: RunView, node?: number) {
  const { data, error, refetch } = useQuery({
    queryKey: ["jobs", run.id, node],
    queryFn: () => readJobs(run.id, node),
    staleTime: Infinity,
    gcTime: 0,
    structuralSharing: false,
  });
  const stored = useMemo(() => data && new Map(data.map((job) => [jobKey(job), job])), [data]);
  const jobs = useMemo(() => {
    if (!stored) return undefined;
    const all = new Map(stored);
    for (const [key, job] of changedJobs) if (node === undefined || job.node === node) all.set(key, job);
    return [...all.values()];
  }, [stored, changedJobs, node]);
  return { data: jobs, error, refetch };
}

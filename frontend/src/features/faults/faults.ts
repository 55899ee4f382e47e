import { useQuery } from "@tanstack/react-query";
import { api } from "@/shared/api/client";
import { allPages } from "@/shared/api/paging";

const REFRESH_MS = 2000;

/** Of all runs that this person may see. Only one caller, which is always on the page, `polls`. */
export const useFaults = (polls = false) =>
  useQuery({
    queryKey: ["faults"],
    queryFn: () => allPages((query) => api.GET("/api/v1/faults", { params: { query } })),
    refetchInterval: polls && REFRESH_MS,
    enabled: polls,
  });

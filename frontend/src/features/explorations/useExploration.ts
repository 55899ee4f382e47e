import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { api, bodyOf } from "@/shared/api/client";
import { statusOf } from "@/shared/api/errors";
import { queryClient } from "@/shared/api/queryClient";
import { subscribe } from "@/shared/live/socket";
import type { Exploration } from "./exploration";

/** `id` may be a prefix. */
export function useExploration(id: string) {
  const query = useQuery({
    queryKey: ["explorations", id],
    queryFn: () =>
      bodyOf(api.GET("/api/v1/explorations/{id}", { params: { path: { id } } })) as Promise<Exploration>,
    gcTime: 0,
  });
  const isGone = statusOf(query.error) === 404;
  const followed = !isGone && !query.data?.finishedAt && query.data?.id;
  useEffect(() => {
    if (!followed) return;
    const queryKey = ["explorations", id];
    return subscribe<{ data: Exploration }>({
      path: () => `/ws/v1/explorations/${followed}`,
      async onFrame({ data }) {
        // The answer to a request that is under way may be older.
        await queryClient.cancelQueries({ queryKey });
        queryClient.setQueryData(queryKey, data);
      },
      poll: () => queryClient.refetchQueries({ queryKey }, { throwOnError: true }),
    });
  }, [id, followed]);
  return { ...query, isGone };
}

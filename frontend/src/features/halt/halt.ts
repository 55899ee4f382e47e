import { useQuery } from "@tanstack/react-query";
import { api, bodyOf } from "@/shared/api/client";
import { queryClient } from "@/shared/api/queryClient";

const queryKey = ["halt"];

/** No socket carries it, so a halt by someone else shows with the next poll. */
export const useHalt = () =>
  useQuery({ queryKey, queryFn: () => bodyOf(api.GET("/api/v1/halt")), refetchInterval: 5000 }).data;

export const halt = async (reason: string) =>
  queryClient.setQueryData(queryKey, await bodyOf(api.POST("/api/v1/halt", { body: { reason } })));

export const releaseHalt = async () =>
  queryClient.setQueryData(queryKey, await bodyOf(api.DELETE("/api/v1/halt")));

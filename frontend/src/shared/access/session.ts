import { useQuery } from "@tanstack/react-query";
import { api, bodyOf } from "@/shared/api/client";
import { statusOf } from "@/shared/api/errors";
import { SESSION_KEY } from "@/shared/api/queryClient";
import { rightsOf } from "./roles";

async function readSession() {
  try {
    return await bodyOf(api.GET("/api/v1/session"));
  } catch (error) {
    if (statusOf(error) === 401) return null;
    throw error;
  }
}

/** Null when nobody is signed in. Any request that is answered 401 makes it so. */
export const useSession = () =>
  useQuery({ queryKey: SESSION_KEY, queryFn: readSession, staleTime: Infinity });

export const useRights = () => rightsOf(useSession().data?.roles ?? {});

import { useQuery } from "@tanstack/react-query";
import { api, bodyOf } from "@/shared/api/client";
import { statusOf } from "@/shared/api/errors";
import { SESSION_KEY } from "@/shared/api/queryClient";
import { keepDraftsOf } from "@/shared/drafts";
import { rightsOf } from "./roles";

// Roles can change at any time, and not every page has a socket that would say so.
const REFRESH_MS = 15_000;

async function readSession() {
  try {
    const session = await bodyOf(api.GET("/api/v1/session"));
    keepDraftsOf(session.user);
    return session;
  } catch (error) {
    if (statusOf(error) === 401) return null;
    throw error;
  }
}

/** Null when nobody is signed in. Any request that is answered 401 makes it so. Only the app's root `polls`. */
export const useSession = (polls = false) =>
  useQuery({
    queryKey: SESSION_KEY,
    queryFn: readSession,
    staleTime: Infinity,
    refetchInterval: ({ state }) => polls && !!state.data && REFRESH_MS,
  });

export const useRights = () => rightsOf(useSession().data?.roles ?? {});

import { useQuery } from "@tanstack/react-query";
import { api, bodyOf } from "@/shared/api/client";
import { statusOf } from "@/shared/api/errors";
import { SESSION_KEY } from "@/shared/api/queryClient";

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

// Both load the page afresh, so that nothing of one person's session is left for the next.
export async function signIn(token: string) {
  await api.POST("/api/v1/login", { body: { token } });
  const url = new URL(location.href);
  url.searchParams.delete("link");
  history.replaceState(null, "", url);
  location.reload();
}

export async function signOut() {
  await api.DELETE("/api/v1/session");
  location.assign("/");
}

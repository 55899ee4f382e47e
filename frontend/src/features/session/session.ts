import { api } from "@/shared/api/client";
import type { Schemas } from "@/shared/api/types";
import { keepDraftsOf } from "@/shared/drafts";

/** The page that was asked for, without the word on a sign-in that failed. */
export function pageAskedFor() {
  const url = new URL(location.href);
  for (const name of ["link", "oidc"]) url.searchParams.delete(name);
  return url.pathname + url.search;
}

// Both load the page afresh, so that nothing of one person's session is left for the next.
export async function signIn(body: Schemas["SignIn"]) {
  await api.POST("/api/v1/login", { body });
  history.replaceState(null, "", pageAskedFor());
  location.reload();
}

export async function signOut() {
  await api.DELETE("/api/v1/session");
  keepDraftsOf(null);
  location.assign("/");
}

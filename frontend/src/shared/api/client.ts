import createClient from "openapi-fetch";
import { noteServerTime } from "@/shared/time/clock";
import { ApiError } from "./errors";
import { queryClient, refreshSession, SESSION_KEY } from "./queryClient";
import type { paths } from "./schema";
import { gatedFetch } from "./sessionGate";
import type { Schemas } from "./types";

export const api = createClient<paths>({ fetch: gatedFetch });

api.use({
  onRequest({ request }) {
    const csrfToken = /(?:^|; )pullcord_csrf=([^;]+)/.exec(document.cookie)?.[1];
    if (csrfToken) request.headers.set("X-CSRFToken", csrfToken);
  },
  async onResponse({ response }) {
    noteServerTime(response.headers.get("Date"));
    if (response.ok) return;
    if (response.status === 401) queryClient.setQueryData(SESSION_KEY, null);
    if (response.status === 403) refreshSession();
    // A proxy's error page is no JSON.
    const problem: Partial<Schemas["Problem"]> = await response.json().catch(() => ({}));
    const detail = problem.detail ?? `The server answered ${response.status} ${response.statusText}.`;
    throw new ApiError(response.status, detail, problem.errors);
  },
  onError: () => new ApiError(0, "pullcord does not answer. Check that it is running, and your connection."),
});

/** A refusal has been thrown by now, so what is left is the body of a success. */
export async function bodyOf<Body>(reply: Promise<{ data?: Body }>): Promise<Body> {
  return (await reply).data as Body;
}

import { focusManager, QueryClient } from "@tanstack/react-query";
import { isOutage } from "./errors";

export const SESSION_KEY = ["session"];
const OUTAGE_RETRY_MS = 2000;

// A browser that is "offline" can still reach a server on its own machine, and an abort must never be queued.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { networkMode: "always", retry: false },
    mutations: { networkMode: "always" },
  },
});

/** Reads again whatever on screen failed in an outage, until it is over. Gives the function that stops this. */
export function outlastOutages() {
  const timer = setInterval(() => {
    if (!focusManager.isFocused()) return;
    void queryClient.refetchQueries({
      type: "active",
      fetchStatus: "idle",
      predicate: ({ state }) => isOutage(state.error),
    });
  }, OUTAGE_RETRY_MS);
  return () => clearInterval(timer);
}

/** For when the server hints that the person's roles have changed. */
export const refreshSession = () =>
  void queryClient.invalidateQueries({ queryKey: SESSION_KEY }, { cancelRefetch: false });

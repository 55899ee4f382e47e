import { QueryClient } from "@tanstack/react-query";

export const SESSION_KEY = ["session"];

// A browser that is "offline" can still reach a server on its own machine, and an abort must never be queued.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { networkMode: "always", retry: false },
    mutations: { networkMode: "always" },
  },
});

/** For when the server hints that the person's roles have changed. */
export const refreshSession = () =>
  void queryClient.invalidateQueries({ queryKey: SESSION_KEY }, { cancelRefetch: false });

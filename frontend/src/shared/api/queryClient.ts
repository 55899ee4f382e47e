import { QueryClient } from "@tanstack/react-query";

export const SESSION_KEY = ["session"];

// A browser that is "offline" can still reach a server on its own machine, and an abort must never be queued.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { networkMode: "always", retry: false },
    mutations: { networkMode: "always" },
  },
});

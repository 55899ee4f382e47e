import "@fontsource-variable/inter/wght.css";
import "@fontsource-variable/jetbrains-mono/wght.css";
import "@/shared/styles/tokens.css";
import "@/shared/styles/base.css";
import "@/shared/styles/controls.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "@/app/App";
import { followThemePreference } from "@/app/theme";
import { runQuery } from "@/features/run/live/useLiveRun";
import { queryClient } from "@/shared/api/queryClient";
import { countDoubleClicksOnce } from "@/shared/ui/doubleClicks";

followThemePreference();
countDoubleClicksOnce();

// A busy server is slow to answer, and whoever follows a link to a run may want to abort it.
const linkedRun = /^\/runs\/([0-9a-f-]+)$/.exec(location.pathname)?.[1];
if (linkedRun) void queryClient.prefetchQuery(runQuery(linkedRun));

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
);

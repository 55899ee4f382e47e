import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useDeferredValue, useMemo, useState } from "react";
import { api, bodyOf } from "@/shared/api/client";
import { cursorOf } from "@/shared/api/paging";
import type { Log, Run } from "@/shared/api/types";
import { counted } from "@/shared/text";
import { SearchBox } from "@/shared/ui/SearchBox";
import { Loaded } from "@/shared/ui/states";
import type { RunView } from "../view";
import { LogLines } from "./LogLines";
import { linesOf, matching } from "./lines";
import "./Logs.css";

const REFRESH_MS = 2000;

function download(name: string, logs: Log[]) {
  const parts = logs.map(({ pod, container, text }) => `==> ${pod} ${container} <==\n${text}\n`);
  const href = URL.createObjectURL(new Blob(parts, { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.log` }).click();
  URL.revokeObjectURL(href);
}

/** Of one step and those below it, or of the whole run. */
export function Logs({ run, step }: { run: Run; step?: number }) {
  // What a finished step applied may still be writing, so only the run's end is the end of a log.
  const isLive = !run.finishedAt;
  const query = useInfiniteQuery({
    queryKey: ["logs", run.id, step, isLive],
    initialPageParam: undefined as string | undefined,
    queryFn: ({ pageParam: cursor }) =>
      bodyOf(
        api.GET("/api/v1/runs/{id}/logs", {
          params: { path: { id: run.id }, query: { step: step?.toString(), cursor } },
        }),
      ),
    getNextPageParam: cursorOf,
    placeholderData: keepPreviousData,
    refetchInterval: isLive && REFRESH_MS,
    gcTime: 0,
  });
  const [typed, setTyped] = useState("");
  const search = useDeferredValue(typed);
  const logs = useMemo(() => query.data?.pages.flatMap((page) => page.results) ?? [], [query.data]);
  const lines = useMemo(() => linesOf(logs), [logs]);
  const shown = useMemo(() => matching(lines, search), [lines, search]);
  const count = useMemo(() => shown.filter((line) => line.number).length, [shown]);

  const nothing = run.simulated
    ? "No output. Simulated containers do not run, so they print only what is scripted."
    : `No output${isLive ? " yet" : ""}.`;
  return (
    <div className="logs stack">
      <Loaded query={query} rows={2}>
        {() =>
          lines.length ? (
            <>
              <div className="inline">
                <SearchBox label="Search logs" value={typed} onChange={setTyped} />
                <span className="muted digits push">
                  {counted(count, "line")}
                  {isLive && !query.error && ", live"}
                </span>
                <button
                  type="button"
                  className="button quiet"
                  title="Download logs"
                  onClick={() => download(run.name, logs)}
                >
                  <Download aria-hidden />
                </button>
              </div>
              {shown.length ? (
                <LogLines lines={shown} search={search} isLive={isLive} />
              ) : (
                <p className="muted">No line matches.</p>
              )}
            </>
          ) : (
            <p className="muted">{nothing}</p>
          )
        }
      </Loaded>
      {query.hasNextPage && (
        <button type="button" className="button" onClick={() => query.fetchNextPage()}>
          Show the logs of later steps
        </button>
      )}
    </div>
  );
}

export const RunLogs = ({ view }: { view: RunView }) => (
  <div className="run-logs">
    <Logs run={view.run} />
  </div>
);

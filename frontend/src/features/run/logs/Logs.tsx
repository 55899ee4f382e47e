import { Download } from "lucide-react";
import { useDeferredValue, useMemo, useState } from "react";
import type { Run } from "@/shared/api/types";
import { saveAs } from "@/shared/saveAs";
import { counted } from "@/shared/text";
import { MoreButton } from "@/shared/ui/MoreButton";
import { Notice } from "@/shared/ui/Notice";
import { SearchBox } from "@/shared/ui/SearchBox";
import { Loaded } from "@/shared/ui/states";
import { useDebounced } from "@/shared/useDebounced";
import type { RunView } from "../view";
import { LogLines } from "./LogLines";
import { type Line, matching } from "./lines";
import { useLogs } from "./useLogs";
import "./Logs.css";

function download(name: string, lines: Line[]) {
  const text = lines.map(({ number, text }) => (number ? `${text}\n` : `==> ${text} <==\n`)).join("");
  saveAs(`${name}.log`, text);
}

function SearchableLines({ name, lines, isLive }: { name: string; lines: Line[]; isLive: boolean }) {
  const [typed, setTyped] = useState("");
  const search = useDeferredValue(typed);
  const shown = useMemo(() => matching(lines, search), [lines, search]);
  const count = useMemo(() => shown.filter((line) => line.number).length, [shown]);
  return (
    <>
      <div className="inline">
        <SearchBox label="Search logs" value={typed} onChange={setTyped} />
        <span className="muted digits push">
          {counted(count, "line")}
          {isLive && ", live"}
        </span>
        <button
          type="button"
          className="button quiet"
          title="Download logs"
          onClick={() => download(name, lines)}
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
  );
}

/** Of one step and those below it, or of the whole run. */
export function Logs({ run, step }: { run: Run; step?: number }) {
  const [pod, setPod] = useState<string>();
  const logs = useLogs(run, step, useDebounced(pod?.trim().toLowerCase() ?? "", 200));
  const nothing = run.simulated
    ? "No output. Simulated containers do not run, so they print only what is scripted."
    : `No output${logs.isLive ? " yet" : ""}.`;
  return (
    <div className="logs stack">
      {(logs.hasManyPods || pod !== undefined) && (
        <div className="toolbar">
          <SearchBox label="Only pods named" value={pod ?? ""} onChange={setPod} />
          <MoreButton of={logs}>Add 20 more containers</MoreButton>
        </div>
      )}
      {logs.interruption && (
        <Notice tone="terminating" role="status" title="New lines cannot be read">
          {logs.interruption}
        </Notice>
      )}
      <Loaded query={logs} rows={2}>
        {(lines) =>
          lines.length ? (
            <SearchableLines name={run.name} lines={lines} isLive={logs.isLive && !logs.interruption} />
          ) : (
            <p className="muted">{pod ? "No such pod has written anything." : nothing}</p>
          )
        }
      </Loaded>
    </div>
  );
}

export const RunLogs = ({ view }: { view: RunView }) => (
  <div className="run-logs">
    <Logs run={view.run} />
  </div>
);

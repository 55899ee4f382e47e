import { useMemo } from "react";
import { formatExact } from "@/shared/time/format";
import type { RunView } from "../view";
import { type Axis, extent, percentAt } from "./axis";
import { cleanupWindow, faultWindows } from "./windows";

/** What runs through all rows: the grid, fault windows, the abort request, cleanup and the present. */
export function Backdrop({ view, axis, now }: { view: RunView; axis: Axis; now: number }) {
  const { run, steps, tree } = view;
  const faults = useMemo(() => faultWindows(steps.values()), [steps]);
  const cleanup = cleanupWindow(run, tree.get(null) ?? []);
  const at = (moment: number) => ({ left: `${percentAt(axis, moment)}%` });
  return (
    <>
      <div className="backdrop" aria-hidden>
        {axis.ticks.map((tick) => (
          <span key={tick} className="grid-line" style={at(axis.start + tick)} />
        ))}
        {faults.map(({ from, to }) => (
          <span key={from} className="fault-window" style={extent(axis, from, Math.min(to, now))} />
        ))}
        {cleanup && (
          <span className="cleanup-window" style={extent(axis, cleanup.from, Math.min(cleanup.to, now))} />
        )}
        {run.abort && <span className="abort-line" style={at(Date.parse(run.abort.requestedAt))} />}
        {!run.finishedAt && <span className="now-line" style={at(now)} />}
      </div>
      <ul className="timeline-key muted" aria-label="Key">
        {faults.length > 0 && (
          <li>
            <span className="fault-window" /> Fault in effect
          </li>
        )}
        {[...steps.values()].some(
          ({ deadlineAt }) => deadlineAt && percentAt(axis, Date.parse(deadlineAt)) < 100,
        ) && (
          <li>
            <span className="step-deadline" /> Deadline
          </li>
        )}
        {run.abort && (
          <li title={formatExact(run.abort.requestedAt)}>
            <span className="abort-line" /> Abort requested
          </li>
        )}
        {cleanup && (
          <li>
            <span className="cleanup-window" /> Cleanup
          </li>
        )}
        {!run.finishedAt && (
          <li>
            <span className="now-line" /> Now
          </li>
        )}
      </ul>
    </>
  );
}

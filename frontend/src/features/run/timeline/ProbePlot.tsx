import { type PointerEvent, useState } from "react";
import type { Probe } from "@/shared/api/types";
import { formatMeasure } from "@/shared/text";
import { formatClock } from "@/shared/time/format";
import { type Axis, percentAt } from "./axis";

const describe = ({ at, passed, value, message }: Probe) =>
  [formatClock(at), passed ? "passed" : "failed", value !== null && formatMeasure(value), message]
    .filter(Boolean)
    .join(" · ");

/** A check's probes on the run's axis: short marks for passes, tall ones for failures, a line for values. */
export function ProbePlot({ probes, axis }: { probes: readonly Probe[]; axis: Axis }) {
  const [pointed, setPointed] = useState<Probe>();
  const x = (probe: Probe) => percentAt(axis, Date.parse(probe.at));
  const values = probes.flatMap((probe) => probe.value ?? []);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const y = (value: number) => (high === low ? 40 : 70 - ((value - low) / (high - low)) * 62);
  const line = probes
    .map((probe, index) => {
      if (probe.value === null) return "";
      const continues = typeof probes[index - 1]?.value === "number";
      return `${continues ? "L" : "M"}${x(probe)} ${y(probe.value)}h0`;
    })
    .join("");
  const marks = (passed: boolean, top: number) =>
    probes.map((probe) => (probe.passed === passed ? `M${x(probe)} ${top}V100` : "")).join("");

  function point({ clientX, currentTarget }: PointerEvent) {
    const { left, width } = currentTarget.getBoundingClientRect();
    const distance = (probe: Probe) => Math.abs(x(probe) - ((clientX - left) / width) * 100);
    setPointed(probes.reduce((best, probe) => (distance(probe) < distance(best) ? probe : best)));
  }

  return (
    <div className="probe-plot" onPointerMove={point} onPointerLeave={() => setPointed(undefined)}>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="Probes over time">
        <path data-tone="succeeded" d={marks(true, values.length ? 86 : 55)} />
        <path data-tone="failed" d={marks(false, 0)} />
        <path className="probe-values" d={line} />
        {pointed && <path className="probe-cursor" d={`M${x(pointed)} 0V100`} />}
      </svg>
      {pointed && (
        <span
          className="probe-reading clip"
          style={x(pointed) > 50 ? { right: `${101 - x(pointed)}%` } : { left: `${x(pointed) + 1}%` }}
        >
          {describe(pointed)}
        </span>
      )}
    </div>
  );
}

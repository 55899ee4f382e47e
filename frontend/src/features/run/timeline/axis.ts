export interface Axis {
  start: number;
  span: number;
  /** Milliseconds after the start. */
  ticks: number[];
}

const SECOND = 1000;
const INTERVALS = [
  ...[0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30].map((seconds) => seconds * SECOND),
  ...[1, 2, 5, 10, 15, 30, 60, 120, 240, 360, 720, 1440].map((minutes) => minutes * 60 * SECOND),
];
const DAY = 86_400 * SECOND;

/** While the run goes on, the axis ends on the next tick, so that it rescales seldom. */
export function axisFor(start: number, end: number, isOpen: boolean, mostTicks: number): Axis {
  const needed = Math.max(end - start, isOpen ? 5 * SECOND : 100) * 1.04;
  const interval =
    INTERVALS.find((candidate) => needed / candidate <= mostTicks) ??
    Math.ceil(needed / mostTicks / DAY) * DAY;
  const count = Math.ceil(needed / interval);
  const ticks = Array.from({ length: count }, (_, index) => index * interval);
  return { start, span: isOpen ? count * interval : needed, ticks };
}

/** From 0 to 100. */
export const percentAt = ({ start, span }: Axis, moment: number) =>
  Math.min(100, Math.max(0, ((moment - start) / span) * 100));

export function extent(axis: Axis, from: number, to: number) {
  const left = percentAt(axis, from);
  return { left: `${left}%`, width: `${Math.max(0, percentAt(axis, to) - left)}%` };
}

const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["m", 60],
  ["s", 1],
] as const;

/** The two largest units: `340ms`, `4.2s`, `3m 5s`, `2h`. */
export function formatDuration(milliseconds: number): string {
  const rounded = Math.max(0, Math.round(milliseconds));
  if (rounded === 0) return "0s";
  if (rounded < 1000) return `${rounded}ms`;
  if (rounded < 10_000) return `${Math.floor(rounded / 100) / 10}s`;
  const seconds = Math.floor(rounded / 1000);
  const largest = UNITS.findIndex(([, size]) => seconds >= size);
  return UNITS.slice(largest, largest + 2)
    .map(([unit, size], index) => {
      const above = index ? (UNITS[largest]?.[1] ?? 0) : Infinity;
      const count = Math.floor((seconds % above) / size);
      return count ? `${count}${unit}` : "";
    })
    .join(" ")
    .trim();
}

export function formatAge(milliseconds: number): string {
  return milliseconds < 10_000 ? "just now" : `${formatDuration(milliseconds).split(" ")[0]} ago`;
}

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export const formatExact = (moment: string | number) => exact.format(new Date(moment));
export const formatClock = (moment: string | number) => clock.format(new Date(moment));

import { useNow } from "./clock";
import { formatAge, formatDuration, formatExact } from "./format";

export function Age({ of }: { of: string }) {
  const now = useNow();
  return (
    <time dateTime={of} title={formatExact(of)}>
      {formatAge(now - Date.parse(of))}
    </time>
  );
}

/** Counts on while there is no end. */
export function Elapsed({ from, to }: { from: string | null; to: string | null }) {
  const now = useNow(from !== null && to === null);
  if (from === null) return null;
  const elapsed = (to ? Date.parse(to) : now) - Date.parse(from);
  return <span className="digits">{formatDuration(to ? elapsed : Math.floor(elapsed / 1000) * 1000)}</span>;
}

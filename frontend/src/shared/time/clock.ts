import { useEffect, useState } from "react";

// The Date header has whole seconds and takes time to arrive, so a small difference means nothing.
const BELIEVABLE_SKEW_MS = 5_000;
let skew = 0;

export function noteServerTime(header: string | null) {
  const difference = Date.parse(header ?? "") - Date.now();
  if (!Number.isNaN(difference)) skew = Math.abs(difference) > BELIEVABLE_SKEW_MS ? difference : 0;
}

/** The server's time, which is what the times of a run are in. */
export const now = () => Date.now() + skew;

/** Renders again each second while `ticking`. */
export function useNow(ticking = true): number {
  const [, setTicks] = useState(0);
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), 1000);
    return () => clearInterval(timer);
  }, [ticking]);
  return now();
}

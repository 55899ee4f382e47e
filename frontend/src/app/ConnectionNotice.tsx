import { Unplug } from "lucide-react";
import { useConnection } from "@/shared/live/socket";
import { useNow } from "@/shared/time/clock";
import { formatDuration } from "@/shared/time/format";
import { Notice } from "@/shared/ui/Notice";

export function ConnectionNotice() {
  const { lostAt, polledAt } = useConnection();
  const now = useNow(lostAt !== null);
  if (lostAt === null) return null;
  const age = now - Math.max(lostAt, polledAt ?? 0);
  return (
    <Notice tone="terminating" icon={Unplug} role="status" title="Live updates are off. Reconnecting…">
      <span className="digits" aria-live="off">
        What you see is {formatDuration(Math.max(1, Math.ceil(age / 1000)) * 1000)} old.
      </span>
    </Notice>
  );
}

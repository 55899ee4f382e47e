import { CalendarClock } from "lucide-react";
import type { Schemas } from "@/shared/api/types";
import { formatExact } from "@/shared/time/format";
import { Notice } from "@/shared/ui/Notice";

export function Schedule({ cron }: { cron: Schemas["CronView"] }) {
  return (
    <Notice tone="pending" icon={CalendarClock} title={`Runs next on ${formatExact(cron.nextAt)}`}>
      <p>
        Revision {cron.revision}, at <code>{cron.schedule}</code> in {cron.timezone}, with the roles of{" "}
        {cron.storedBy}.
      </p>
      {cron.lastAt && (
        <p className="muted prose">
          Last slot, {formatExact(cron.lastAt)}: {cron.message}
        </p>
      )}
    </Notice>
  );
}

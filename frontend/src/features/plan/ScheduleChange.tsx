import { CalendarClock } from "lucide-react";
import type { Schemas } from "@/shared/api/types";
import { Notice } from "@/shared/ui/Notice";

export type Intent = "run" | "save" | "rollback";

interface Props {
  plan: Schemas["PlanView"];
  intent: Intent;
  /** Its number, if it is stored. */
  revision?: number;
}

const times = ({ schedule, timezone }: Schemas["CronTerms"]) => (
  <>
    at <code>{schedule}</code> in {timezone}
  </>
);

/** What becomes of the workflow's schedule. Only saving starts one, and a run leaves it alone. */
export function ScheduleChange({ plan: { cron, storedCron }, intent, revision }: Props) {
  const quiet = { tone: "pending", icon: CalendarClock } as const;
  if (storedCron && intent === "run") {
    if (storedCron.revision === revision) return null;
    return (
      <Notice {...quiet} title={`The schedule stays on revision ${storedCron.revision}`}>
        <p>It goes on running that one, {times(storedCron)}, until another is saved.</p>
      </Notice>
    );
  }
  if (storedCron && !cron) {
    return (
      <Notice {...quiet} tone="terminating" title="This ends the schedule">
        <p>
          Revision {storedCron.revision} runs {times(storedCron)}, and this one has no <code>cron</code>.
        </p>
      </Notice>
    );
  }
  if (!cron) return null;
  if (!storedCron && intent !== "save") {
    return (
      <Notice {...quiet} title="It runs once, and starts no schedule">
        <p>
          To run it {times(cron)}, choose {revision ? "Schedule on the workflow’s page" : "Save and schedule"}
          .
        </p>
      </Notice>
    );
  }
  return (
    <Notice {...quiet} title={<>It will run {times(cron)}, with your roles</>}>
      {storedCron && (
        <p>
          That replaces the schedule of revision {storedCron.revision}, {times(storedCron)}.
        </p>
      )}
    </Notice>
  );
}

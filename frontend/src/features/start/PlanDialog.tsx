import { deletesKept, Plan } from "@/features/plan/Plan";
import { ScheduleChange } from "@/features/plan/ScheduleChange";
import { showRun, showSaved } from "@/features/workflows/workflow";
import { api } from "@/shared/api/client";
import { useIdempotencyKey } from "@/shared/api/idempotency";
import type { Schemas } from "@/shared/api/types";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";
import { SimulatedMark } from "@/shared/ui/SimulatedMark";

interface Props {
  /** The request that was planned, so that no other is sent. */
  body: Schemas["Submission"];
  plan: Schemas["PlanView"];
  intent: "run" | "save";
  onClose: () => void;
}

export function PlanDialog({ body, plan, intent, onClose }: Props) {
  const { name, namespace, simulated, runnable, cron } = plan;
  const params = useIdempotencyKey();
  const willRun = intent === "run" || cron !== null;
  const verb = intent === "run" ? "Start" : cron ? "Schedule" : "Save";
  return (
    <ConfirmDialog
      title={`${verb} ${name}?`}
      confirmLabel={intent === "run" ? "Start run" : `${verb} workflow`}
      dangerous={willRun && deletesKept(plan)}
      disabled={willRun && !runnable}
      onConfirm={() =>
        intent === "run" ? showRun(api.POST("/api/v1/runs", { body, params })) : showSaved(body)
      }
      onClose={onClose}
    >
      {willRun ? (
        <p className="inline muted">
          <span>
            In the namespace <code>{namespace}</code>
          </span>
          {simulated && <SimulatedMark />}
        </p>
      ) : (
        <p>It becomes the workflow’s head revision, with these parameters. Nothing runs.</p>
      )}
      <ScheduleChange plan={plan} intent={intent} />
      {willRun && <Plan plan={plan} />}
    </ConfirmDialog>
  );
}

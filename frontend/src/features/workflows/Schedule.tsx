import { useQuery } from "@tanstack/react-query";
import { CalendarClock } from "lucide-react";
import { useState } from "react";
import { RevisionDialog } from "@/features/plan/RevisionDialog";
import { useRights } from "@/shared/access/session";
import { formatExact } from "@/shared/time/format";
import { Notice } from "@/shared/ui/Notice";
import { pathOf, readRevision, save, type Workflow } from "./workflow";

/** Saving the head makes its `cron`, or the lack of one, the workflow's. */
function SaveHead({ workflow: { name, namespace, revision }, label }: { workflow: Workflow; label: string }) {
  const [asked, setAsked] = useState<number>();
  if (!useRights().mayOperate(namespace)) return null;
  const of = { workflow: name, namespace, revision: asked ?? revision };
  return (
    <>
      <button type="button" className="button" onClick={() => setAsked(revision)}>
        {label}
      </button>
      {asked && (
        <RevisionDialog
          of={of}
          intent="save"
          title={`Save revision ${asked} of ${name}?`}
          confirmLabel="Save workflow"
          onConfirm={() => save(of)}
          onClose={() => setAsked(undefined)}
        >
          <p>Nothing runs now.</p>
        </RevisionDialog>
      )}
    </>
  );
}

export function Schedule({ workflow }: { workflow: Workflow }) {
  const { cron, revision } = workflow;
  const head = useQuery({
    queryKey: ["head", pathOf(workflow), revision],
    queryFn: () => readRevision(workflow, revision),
    staleTime: Infinity,
  });
  const spec = head.data?.document.spec as { cron?: object } | undefined;
  const look = { tone: "pending", icon: CalendarClock } as const;
  const button = spec && cron?.revision !== revision && (
    <SaveHead workflow={workflow} label={spec.cron ? `Schedule revision ${revision}` : "End the schedule"} />
  );
  if (!cron) {
    return (
      spec?.cron && (
        <Notice {...look} title="It is not scheduled" actions={button}>
          <p>
            Revision {revision} has a <code>cron</code>, which running it does not start.
          </p>
        </Notice>
      )
    );
  }
  return (
    <Notice {...look} title={`Runs next on ${formatExact(cron.nextAt)}`} actions={button}>
      <p>
        Revision {cron.revision}
        {cron.revision !== revision && ", which is not the head"}, at <code>{cron.schedule}</code> in{" "}
        {cron.timezone}, with the roles of {cron.storedBy}.
      </p>
      {cron.lastAt && (
        <p className="muted prose">
          Last slot, {formatExact(cron.lastAt)}: {cron.message}
        </p>
      )}
    </Notice>
  );
}

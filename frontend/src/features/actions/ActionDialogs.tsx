import { RevisionDialog } from "@/features/plan/RevisionDialog";
import { shortId } from "@/shared/text";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";
import { CloseButton, Dialog } from "@/shared/ui/Dialog";
import { AbortConsequences } from "./AbortConsequences";
import { RUN_ACTIONS, useAsked } from "./runActions";

const close = () => useAsked.setState(null, true);

export function ActionDialogs() {
  const asked = useAsked();
  if (asked === null) return null;
  const { action, run, error } = asked;
  const { label, perform } = RUN_ACTIONS[action];

  if (error) {
    return (
      <Dialog title={`${label} did not work`} onClose={close}>
        <p role="alert">{error.message}</p>
        <CloseButton onClick={close} />
      </Dialog>
    );
  }
  const subject = (
    <p className="muted">
      Run <code>{shortId(run.id)}</code> in the namespace <code>{run.namespace}</code>
    </p>
  );
  if (action === "rerun") {
    return (
      <RevisionDialog
        of={{ workflow: run.name, namespace: run.submittedTo, revision: run.revision }}
        title={`${label} ${run.name}?`}
        confirmLabel="Start again"
        onConfirm={() => perform(run, "")}
        onClose={close}
      >
        {subject}
        <p>Revision {run.revision} starts as a new run, with the same parameters.</p>
      </RevisionDialog>
    );
  }
  return (
    <ConfirmDialog
      title={action === "force" ? `Force the abort of ${run.name}?` : `${label} ${run.name}?`}
      confirmLabel={action === "force" ? "Force abort" : `${label} run`}
      dangerous
      asksReason={action === "abort" || action === "force"}
      onConfirm={(reason) => perform(run, reason)}
      onClose={close}
    >
      {subject}
      {action === "abort" && <AbortConsequences run={run} />}
      {action === "abort" && run.exploration && <p>The exploration that it belongs to is aborted too.</p>}
      {action === "force" && <p>Its exit handler is cut short. Cleanup still happens in full.</p>}
      {action === "delete" && <p>Its steps, logs and receipt are deleted for good.</p>}
    </ConfirmDialog>
  );
}

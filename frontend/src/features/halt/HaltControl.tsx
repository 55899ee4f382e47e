import { Hand } from "lucide-react";
import { useState } from "react";
import { useRights } from "@/shared/access/session";
import { formatExact } from "@/shared/time/format";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";
import { HeldRuns } from "./HeldRuns";
import { halt, releaseHalt, useHalt } from "./halt";

export function HaltControl() {
  const state = useHalt();
  const [asked, setAsked] = useState<"halt" | "release">();
  const close = () => setAsked(undefined);
  const { isAdmin } = useRights();
  if (!isAdmin) {
    if (!state?.halted) return null;
    return (
      <span className="tag" data-tone="failed" title="No run starts until an admin releases the halt.">
        <Hand aria-hidden />
        Halted
      </span>
    );
  }
  return (
    <>
      <button
        type="button"
        className={`button ${state?.halted ? "danger" : "danger-outline"}`}
        onClick={() => setAsked(state?.halted ? "release" : "halt")}
      >
        <Hand aria-hidden className="wide-only" />
        {state?.halted ? "Halted" : "Halt"}
      </button>
      {asked === "halt" && (
        <ConfirmDialog
          title="Halt everything?"
          confirmLabel="Halt all runs"
          dangerous
          asksReason
          onConfirm={halt}
          onClose={close}
        >
          <p>
            Every unfinished run in every namespace is aborted and cleaned up. No run starts until the halt is
            released.
          </p>
          <p>
            What <code>keep</code> and <code>keepOnFailure</code> have left in the cluster stays.
          </p>
          <HeldRuns onLeave={close} />
        </ConfirmDialog>
      )}
      {asked === "release" && (
        <ConfirmDialog
          title="Release the halt?"
          confirmLabel="Release"
          onConfirm={releaseHalt}
          onClose={close}
        >
          {state?.at && (
            <p className="prose">
              Halted by {state.by} on {formatExact(state.at)}
              {state.reason && `: ${state.reason}`}
            </p>
          )}
          <p>Runs can start again. Those that were aborted stay aborted.</p>
          <HeldRuns onLeave={close} />
        </ConfirmDialog>
      )}
    </>
  );
}

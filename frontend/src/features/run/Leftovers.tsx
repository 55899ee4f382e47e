import { useState } from "react";
import { useRights } from "@/shared/access/session";
import { api } from "@/shared/api/client";
import { queryClient } from "@/shared/api/queryClient";
import type { ReceiptEntry, Run } from "@/shared/api/types";
import { useAction } from "@/shared/api/useAction";
import { formatCount } from "@/shared/text";
import { formatClock } from "@/shared/time/format";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";

const MOST_SHOWN = 5;

/** What cleanup cannot remove or restore, and what a person can do about it. */
export function Leftovers({ entries, run }: { entries: ReceiptEntry[]; run: Run }) {
  const params = { path: { id: run.id } };
  const mayAct = useRights().mayOperate(run.submittedTo);
  const [givenUp, setGivenUp] = useState<ReceiptEntry>();
  const retry = useAction({ mutationFn: () => api.POST("/api/v1/runs/{id}/cleanup/retry", { params }) });

  async function abandon({ kind, namespace, name }: ReceiptEntry, reason: string) {
    await api.POST("/api/v1/runs/{id}/cleanup/abandon", { params, body: { kind, namespace, name, reason } });
    void queryClient.invalidateQueries({ queryKey: ["receipt", run.id] });
  }

  return (
    <>
      <ul className="leftovers">
        {entries.slice(0, MOST_SHOWN).map((entry) => (
          <li key={[entry.node, entry.kind, entry.namespace, entry.name].join("/")}>
            <span>
              <code>
                {entry.kind}/{entry.name}
              </code>
              : {entry.message}
            </span>
            {mayAct && (
              <button
                type="button"
                className="button small"
                aria-label={`Abandon ${entry.kind}/${entry.name}`}
                onClick={() => setGivenUp(entry)}
              >
                Abandon
              </button>
            )}
          </li>
        ))}
        {entries.length > MOST_SHOWN && <li>and {formatCount(entries.length - MOST_SHOWN)} more</li>}
        <li>
          {mayAct && (
            <button
              type="button"
              className="button small"
              disabled={retry.isPending}
              onClick={() => retry.mutate()}
            >
              Retry now
            </button>
          )}
          <span className="muted">
            {retry.isSuccess && (
              <strong>
                Retry sent at {formatClock(retry.submittedAt)}. What stays listed is still blocked.{" "}
              </strong>
            )}
            {retry.error?.message ?? "pullcord also keeps trying by itself."}
          </span>
        </li>
      </ul>
      {givenUp && (
        <ConfirmDialog
          title={`Abandon ${givenUp.kind}/${givenUp.name}?`}
          confirmLabel="Abandon it"
          dangerous
          asksReason
          onConfirm={(reason) => abandon(givenUp, reason)}
          onClose={() => setGivenUp(undefined)}
        >
          <p className="muted prose">{givenUp.message}</p>
          <p>
            pullcord stops trying to remove or restore it, and leaves it in the cluster as it is. The receipt
            records your name, and can no longer be verified.
          </p>
        </ConfirmDialog>
      )}
    </>
  );
}

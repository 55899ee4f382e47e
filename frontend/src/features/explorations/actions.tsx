import { OctagonX, Trash2 } from "lucide-react";
import { navigate } from "wouter/use-browser-location";
import { useRights } from "@/shared/access/session";
import { api } from "@/shared/api/client";
import { queryClient } from "@/shared/api/queryClient";
import { shortId } from "@/shared/text";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";
import type { Summary } from "./exploration";

export type Action = Summary["actions"][number];

export function useAllowed({ actions, namespace }: Summary): Action[] {
  return useRights().mayOperate(namespace) ? actions : [];
}

export function AbortButton({ of, inRow, onClick }: { of: Summary; inRow?: boolean; onClick: () => void }) {
  if (!useAllowed(of).includes("abort")) return null;
  return (
    <button
      type="button"
      className={`button ${inRow ? "small danger-outline" : "danger"}`}
      aria-label={inRow ? `Abort ${of.name}` : undefined}
      onClick={onClick}
    >
      <OctagonX aria-hidden />
      Abort
    </button>
  );
}

export function DeleteButton({ of, onClick }: { of: Summary; onClick: () => void }) {
  if (!useAllowed(of).includes("delete")) return null;
  return (
    <button type="button" className="button" onClick={onClick}>
      <Trash2 aria-hidden />
      <span className="wide-label">Delete</span>
    </button>
  );
}

export function AbortDialog({
  of: { id, name, live, namespace },
  onClose,
}: {
  of: Summary;
  onClose: () => void;
}) {
  async function abort(reason: string) {
    await api.POST("/api/v1/explorations/{id}/abort", { params: { path: { id } }, body: { reason } });
    await queryClient.invalidateQueries({ queryKey: ["explorations"] });
  }
  return (
    <ConfirmDialog
      title={`Abort the exploration of ${name}?`}
      confirmLabel="Abort exploration"
      dangerous
      asksReason
      onConfirm={abort}
      onClose={onClose}
    >
      <p className="muted">
        Exploration <code>{shortId(id)}</code> {live ? "in" : "on a copy, from"} the namespace{" "}
        <code>{namespace}</code>
      </p>
      <p>
        Any fault is taken back and the load stops{live ? "" : ", and then the copy is removed"}. The findings
        so far stay.
      </p>
    </ConfirmDialog>
  );
}

export function DeleteDialog({ of: { id, name }, onClose }: { of: Summary; onClose: () => void }) {
  async function remove() {
    await api.DELETE("/api/v1/explorations/{id}", { params: { path: { id } } });
    queryClient.removeQueries({ queryKey: ["explorations"], exact: true });
    navigate("/explorations");
  }
  return (
    <ConfirmDialog
      title={`Delete the exploration of ${name}?`}
      confirmLabel="Delete exploration"
      dangerous
      onConfirm={remove}
      onClose={onClose}
    >
      <p>Its findings and all its runs are deleted for good.</p>
    </ConfirmDialog>
  );
}

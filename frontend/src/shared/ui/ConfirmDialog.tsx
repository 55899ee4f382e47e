import { type ReactNode, useState } from "react";
import { useAction } from "@/shared/api/useAction";
import { Dialog } from "./Dialog";
import { Notice } from "./Notice";

interface Props {
  title: string;
  confirmLabel: string;
  dangerous?: boolean;
  disabled?: boolean;
  asksReason?: boolean;
  onConfirm: (reason: string) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** Stays open until the server has agreed, and shows a refusal in place. */
export function ConfirmDialog(props: Props) {
  const [reason, setReason] = useState("");
  const request = useAction({ mutationFn: () => props.onConfirm(reason), onSuccess: props.onClose });
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          request.mutate();
        }}
      >
        {props.children}
        {props.asksReason && (
          <label className="field">
            Reason (optional)
            <input value={reason} maxLength={2000} onChange={({ target }) => setReason(target.value)} />
          </label>
        )}
        {request.error && <Notice tone="failed" role="alert" title={request.error.message} />}
        <div className="dialog-buttons">
          <button type="button" className="button" onClick={props.onClose}>
            Cancel
          </button>
          <button
            type="submit"
            className={`button ${props.dangerous ? "danger" : "primary"}`}
            disabled={props.disabled || request.isPending}
          >
            {props.confirmLabel}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

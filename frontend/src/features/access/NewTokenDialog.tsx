import { useMutation } from "@tanstack/react-query";
import { Check, Copy } from "lucide-react";
import { useState } from "react";
import { api, bodyOf } from "@/shared/api/client";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";
import { CloseButton, Dialog } from "@/shared/ui/Dialog";
import { Field } from "@/shared/ui/Field";
import { FIRST_GRANTS, RolesField, rolesOf } from "./RolesField";

const DAY_SECONDS = 86_400;
const LIFETIMES_DAYS = [7, 30, 90, 365];

export function IssuedTokenDialog({ token, onClose }: { token: string; onClose: () => void }) {
  const copying = useMutation({ mutationFn: async () => navigator.clipboard.writeText(token) });
  return (
    <Dialog title="Copy the token now" onClose={onClose}>
      <div className="stack">
        <p>It is shown only this once.</p>
        <code className="issued-token">{token}</code>
        {copying.isError && (
          <p role="alert">The browser does not allow copying here. Select the token instead.</p>
        )}
        <CloseButton onClick={onClose}>
          <button type="button" className="button primary" onClick={() => copying.mutate()}>
            {copying.isSuccess ? <Check aria-hidden /> : <Copy aria-hidden />}
            {copying.isSuccess ? "Copied" : "Copy"}
          </button>
        </CloseButton>
      </div>
    </Dialog>
  );
}

export function NewTokenDialog({
  onIssued,
  onClose,
}: {
  onIssued: (token: string) => void;
  onClose: () => void;
}) {
  const [name, setName] = useState("");
  const [grants, setGrants] = useState(FIRST_GRANTS);
  const [days, setDays] = useState(90);
  const body = { name: name.trim(), roles: rolesOf(grants), expiresIn: days * DAY_SECONDS || null };
  return (
    <ConfirmDialog
      title="New token"
      confirmLabel="Create token"
      disabled={!grants.length}
      onConfirm={async () => onIssued((await bodyOf(api.POST("/api/v1/tokens", { body }))).token)}
      onClose={onClose}
    >
      <Field
        label="Name"
        hint="Runs and the audit log show it as who acted."
        autoComplete="off"
        required
        maxLength={128}
        value={name}
        onChange={setName}
      />
      <RolesField grants={grants} onChange={setGrants} />
      <label className="field">
        Expires
        <select value={days} onChange={({ target }) => setDays(Number(target.value))}>
          {LIFETIMES_DAYS.map((each) => (
            <option key={each} value={each}>
              In {each} days
            </option>
          ))}
          <option value={0}>Never</option>
        </select>
      </label>
    </ConfirmDialog>
  );
}

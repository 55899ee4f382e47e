import { useState } from "react";
import { describeRoles } from "@/shared/access/roles";
import { api } from "@/shared/api/client";
import type { Session } from "@/shared/api/types";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";
import { CloseButton, Dialog } from "@/shared/ui/Dialog";
import { Facts } from "@/shared/ui/Facts";
import { Field } from "@/shared/ui/Field";
import { Notice } from "@/shared/ui/Notice";
import { NewPassword } from "./NewPassword";

const WAYS: Record<string, string> = { link: "a sign-in link", oidc: "single sign-on" };

function PasswordDialog({ onChanged, onClose }: { onChanged: () => void; onClose: () => void }) {
  const [current, setCurrent] = useState("");
  const [chosen, setChosen] = useState("");
  return (
    <ConfirmDialog
      title="Change your password"
      confirmLabel="Change password"
      onConfirm={() =>
        api.PUT("/api/v1/session/password", { body: { current, new: chosen } }).then(onChanged)
      }
      onClose={onClose}
    >
      <Field
        label="Current password"
        type="password"
        autoComplete="current-password"
        required
        value={current}
        onChange={setCurrent}
      />
      <NewPassword label="New password" required value={chosen} onChange={setChosen} />
    </ConfirmDialog>
  );
}

export function AccountDialog({ session, onClose }: { session: Session; onClose: () => void }) {
  const [isChanging, setChanging] = useState(false);
  const [hasChanged, setChanged] = useState(false);
  if (isChanging)
    return <PasswordDialog onChanged={() => setChanged(true)} onClose={() => setChanging(false)} />;
  return (
    <Dialog title={session.user} onClose={onClose}>
      <div className="stack">
        <Facts
          facts={[
            ["Roles", describeRoles(session.roles)],
            ["Signed in with", WAYS[session.via] ?? `a ${session.via}`],
            ["Cluster context", <code key="context">{session.context}</code>],
            [
              "API",
              <a key="api" href="/api/v1/docs" target="_blank" rel="noopener">
                Reference
              </a>,
            ],
          ]}
        />
        {hasChanged && (
          <Notice tone="succeeded" role="status" title="Your password is changed">
            Your other sessions have ended.
          </Notice>
        )}
        <CloseButton onClick={onClose}>
          {session.via === "password" && (
            <button type="button" className="button" onClick={() => setChanging(true)}>
              Change password
            </button>
          )}
        </CloseButton>
      </div>
    </Dialog>
  );
}

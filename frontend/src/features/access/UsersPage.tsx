import { Plus, Users } from "lucide-react";
import { useState } from "react";
import { api } from "@/shared/api/client";
import type { Schemas } from "@/shared/api/types";
import { usePages } from "@/shared/api/usePages";
import { useTitle } from "@/shared/navigation/useTitle";
import { Age } from "@/shared/time/Time";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";
import { MoreButton } from "@/shared/ui/MoreButton";
import { Empty, Loaded } from "@/shared/ui/states";
import { type Column, Table } from "@/shared/ui/Table";
import { buttonColumn, holderColumns } from "./columns";
import { EditUserDialog, NewUserDialog } from "./UserDialog";

type User = Schemas["UserView"];

const COLUMNS: Column<User>[] = [
  ...holderColumns<User>(({ oidc, disabled }) => (
    <>
      {oidc && <span className="tag">single sign-on</span>}{" "}
      {disabled && (
        <span className="tag" data-tone="stopped">
          disabled
        </span>
      )}
    </>
  )),
  {
    title: "Last sign-in",
    width: 112,
    className: "wide-only muted",
    cell: ({ signedInAt }) => (signedInAt ? <Age of={signedInAt} /> : "never"),
  },
];

export function UsersPage() {
  const list = usePages(["users"], (cursor) => api.GET("/api/v1/users", { params: { query: { cursor } } }));
  const [isAdding, setAdding] = useState(false);
  const [edited, setEdited] = useState<User>();
  const [doomed, setDoomed] = useState<User>();
  const refresh = () => list.refetch();
  const columns = [
    ...COLUMNS,
    buttonColumn<User>("Edit", setEdited),
    buttonColumn<User>("Delete", setDoomed),
  ];
  useTitle("Users");
  return (
    <div className="page">
      <div className="toolbar">
        <h1>Users</h1>
        <button type="button" className="button primary push" onClick={() => setAdding(true)}>
          <Plus aria-hidden />
          New user
        </button>
      </div>
      <Loaded query={list}>
        {(users) =>
          users.length ? (
            <Table label="Users" columns={columns} rows={users} keyOf={(user) => user.name} />
          ) : (
            <Empty icon={Users} title="No users yet">
              A user signs in with a password. Those who use single sign-on appear at their first sign-in.
            </Empty>
          )
        }
      </Loaded>
      <MoreButton of={list}>Show more users</MoreButton>
      {isAdding && <NewUserDialog onSaved={refresh} onClose={() => setAdding(false)} />}
      {edited && <EditUserDialog user={edited} onSaved={refresh} onClose={() => setEdited(undefined)} />}
      {doomed && (
        <ConfirmDialog
          title={`Delete ${doomed.name}?`}
          confirmLabel="Delete user"
          dangerous
          onConfirm={() =>
            api.DELETE("/api/v1/users/{name}", { params: { path: { name: doomed.name } } }).then(refresh)
          }
          onClose={() => setDoomed(undefined)}
        >
          <p>They are signed out. Their runs and their entries in the audit log stay.</p>
          {doomed.oidc && <p>Single sign-on lets them back in. To keep them out, disable them instead.</p>}
        </ConfirmDialog>
      )}
    </div>
  );
}

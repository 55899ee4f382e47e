import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { api } from "@/shared/api/client";
import type { Schemas } from "@/shared/api/types";
import { usePages } from "@/shared/api/usePages";
import { useTitle } from "@/shared/navigation/useTitle";
import { formatExact } from "@/shared/time/format";
import { Age } from "@/shared/time/Time";
import { ConfirmDialog } from "@/shared/ui/ConfirmDialog";
import { MoreButton } from "@/shared/ui/MoreButton";
import { Empty, Loaded } from "@/shared/ui/states";
import { type Column, Table } from "@/shared/ui/Table";
import { buttonColumn, holderColumns } from "./columns";
import { IssuedTokenDialog, NewTokenDialog } from "./NewTokenDialog";

type Token = Schemas["TokenView"];

const COLUMNS: Column<Token>[] = [
  ...holderColumns<Token>(),
  {
    title: "Created",
    className: "wide-only wraps muted",
    cell: ({ createdAt, createdBy }) => (
      <>
        <Age of={createdAt} /> {createdBy && `by ${createdBy}`}
      </>
    ),
  },
  {
    title: "Expires",
    className: "wide-only wraps muted",
    cell: ({ expiresAt }) => (expiresAt ? formatExact(expiresAt) : "never"),
  },
];

export function TokensPage() {
  const list = usePages(["tokens"], (cursor) => api.GET("/api/v1/tokens", { params: { query: { cursor } } }));
  const [isAdding, setAdding] = useState(false);
  const [issued, setIssued] = useState<string>();
  const [doomed, setDoomed] = useState<Token>();
  const columns = [...COLUMNS, buttonColumn<Token>("Revoke", setDoomed)];
  useTitle("Tokens");

  async function revoke({ id, name }: Token) {
    await api.DELETE("/api/v1/tokens/{name}", { params: { path: { name }, query: { id } } });
    await list.refetch();
  }

  return (
    <div className="page">
      <div className="toolbar">
        <h1>Tokens</h1>
        <button type="button" className="button primary push" onClick={() => setAdding(true)}>
          <Plus aria-hidden />
          New token
        </button>
      </div>
      <Loaded query={list}>
        {(tokens) =>
          tokens.length ? (
            <Table label="Tokens" columns={columns} rows={tokens} keyOf={(token) => token.id} />
          ) : (
            <Empty icon={KeyRound} title="No tokens yet">
              The command line and CI jobs use a token, in <code>PULLCORD_TOKEN</code>.
            </Empty>
          )
        }
      </Loaded>
      <MoreButton of={list}>Show more tokens</MoreButton>
      {isAdding && (
        <NewTokenDialog
          onIssued={(token) => {
            setIssued(token);
            void list.refetch();
          }}
          onClose={() => setAdding(false)}
        />
      )}
      {issued && !isAdding && <IssuedTokenDialog token={issued} onClose={() => setIssued(undefined)} />}
      {doomed && (
        <ConfirmDialog
          title={`Revoke ${doomed.name}?`}
          confirmLabel="Revoke token"
          dangerous
          onConfirm={() => revoke(doomed)}
          onClose={() => setDoomed(undefined)}
        >
          <p>It stops working at once, and browsers that signed in with it are signed out.</p>
        </ConfirmDialog>
      )}
    </div>
  );
}

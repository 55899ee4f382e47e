import type { ReactNode } from "react";
import { describeRoles, type Roles } from "@/shared/access/roles";
import type { Column } from "@/shared/ui/Table";

/** What users and tokens both have. On a phone the roles go under the name. */
export const holderColumns = <Holder extends { name: string; roles: Roles }>(
  marks?: (holder: Holder) => ReactNode,
): Column<Holder>[] => [
  {
    title: "Name",
    className: "wraps",
    cell: (holder) => (
      <>
        <strong>{holder.name}</strong> {marks?.(holder)}
        <p className="muted narrow-only">{describeRoles(holder.roles)}</p>
      </>
    ),
  },
  { title: "Roles", className: "wide-only wraps", cell: ({ roles }) => describeRoles(roles) },
];

export const buttonColumn = <Holder extends { name: string }>(
  verb: string,
  onClick: (holder: Holder) => void,
): Column<Holder> => ({
  title: verb,
  titleHidden: true,
  width: 84,
  className: "right",
  cell: (holder) => (
    <button
      type="button"
      className="button small"
      aria-label={`${verb} ${holder.name}`}
      onClick={() => onClick(holder)}
    >
      {verb}
    </button>
  ),
});
